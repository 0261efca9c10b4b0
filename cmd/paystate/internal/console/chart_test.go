package console

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
)

func amount(text string) *domain.Amount {
	var a domain.Amount
	if err := a.UnmarshalText([]byte(text)); err != nil {
		panic(err)
	}
	return &a
}

func TestAChartScalesBeyondAFloatsRange(t *testing.T) {
	start := time.Unix(0, 0)
	c := newChart(axis{start, time.Hour, 3, "15:04"}, "USD", &series{})
	c.add(c.Series[0], start.Add(-time.Second), *amount("9e450"))
	c.add(c.Series[0], start, *amount("3e400"))
	c.add(c.Series[0], start.Add(time.Hour), *amount("-1e400"))
	c.add(c.Series[0], start.Add(9*time.Hour), *amount("0.01"))
	var bars []bar
	for _, col := range c.Draw().Columns {
		bars = append(bars, col.Bars...)
	}
	if want := []bar{{0, 750, ""}, {750, 250, ""}, {750 - leastHeight, leastHeight, ""}}; !slices.Equal(bars, want) {
		t.Errorf("the bars are %v, want %v", bars, want)
	}
}

func TestAnyChartStaysInItsFrame(t *testing.T) {
	random, start := rand.New(rand.NewPCG(1, 2)), time.Unix(0, 0)
	for range 300 {
		c := newChart(axis{start, time.Hour, 5, "15:04"}, "USD", &series{}, &series{})
		for range random.IntN(12) {
			c.add(c.Series[random.IntN(2)], start.Add(time.Duration(random.IntN(5))*time.Hour), *amount(fmt.Sprintf("%de%d", random.IntN(200)-100, random.IntN(7)-3)))
		}
		for _, col := range c.Draw().Columns {
			for _, b := range col.Bars {
				if margin := len(c.Series) * leastHeight; b.Height <= 0 || b.Y < -margin || b.Y+b.Height > chartHeight+margin {
					t.Fatalf("%s is drawn as %+v", col.Title, b)
				}
			}
		}
	}
}
