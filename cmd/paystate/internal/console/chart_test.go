package console

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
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

func TestFiguresAreNeverRounded(t *testing.T) {
	for sum, want := range map[string]string{
		"49.9 BRL": "49.90", "1000 JPY": "1,000", "1.5 JPY": "1.5", "2 KWD": "2.000", "0.000000000000000001 ETH": "0.000000000000000001",
		"-123456.789 USD": "−123,456.789", "9007199254740993 USDT": "9,007,199,254,740,993.00", "0 EUR": "0.00",
	} {
		number, code, _ := strings.Cut(sum, " ")
		if got := query.Figure(*amount(number), code); got != want {
			t.Errorf("%s is written %s, want %s", sum, got, want)
		}
	}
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
