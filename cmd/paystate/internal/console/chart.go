package console

import (
	"math/big"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/domain"
)

// A chart is drawn in whole units, which the browser stretches to fit.
const (
	chartHeight = 1000
	slotWidth   = 10
	// leastHeight keeps a small figure from vanishing beside a large one.
	leastHeight = 8
)

// series is one colour of a chart. Figures below zero hang under the baseline.
type series struct {
	Name, Class string
	Total       domain.Amount
	values      []domain.Amount
}

// chart is stacked bars over time, in one currency or of counts.
type chart struct {
	// Test says that its money is from test sources.
	Test bool
	// Currency is empty for counts.
	Currency string
	Series   []*series
	axis     axis
}

// axis is equal slots of time, of which the last holds the present.
type axis struct {
	start  time.Time
	step   time.Duration
	slots  int
	layout string
}

func (a axis) label(slot int) string {
	return a.start.Add(time.Duration(slot) * a.step).UTC().Format(a.layout)
}

func newChart(a axis, currency string, all ...*series) *chart {
	for _, s := range all {
		s.values = make([]domain.Amount, a.slots)
	}
	return &chart{Currency: currency, Series: all, axis: a}
}

func (c *chart) add(s *series, at time.Time, amount domain.Amount) {
	if at.Before(c.axis.start) {
		return
	}
	// The log's clock may be a little ahead of this one.
	slot := min(int(at.Sub(c.axis.start)/c.axis.step), c.axis.slots-1)
	s.values[slot], s.Total = s.values[slot].Add(amount), s.Total.Add(amount)
}

// Text writes one of the chart's figures.
func (c *chart) Text(a domain.Amount) string {
	if c.Currency == "" {
		return grouped(a.String())
	}
	return query.Figure(a, c.Currency)
}

// drawing is a chart's geometry and words.
type drawing struct {
	Width, Height, Baseline int
	Top, Bottom             string
	Ticks                   []string
	// Columns are the slots that hold anything.
	Columns []column
}

type column struct {
	X, Width    int
	Time, Title string
	Figures     []string
	Bars        []bar
}

type bar struct {
	Y, Height int
	Class     string
}

// Draw scales the chart to its tallest stacks above and below zero.
func (c *chart) Draw() drawing {
	var zero, top, bottom domain.Amount
	for slot := range c.axis.slots {
		var above, below domain.Amount
		for _, s := range c.Series {
			if value := s.values[slot]; value.Cmp(zero) > 0 {
				above = above.Add(value)
			} else {
				below = below.Add(value)
			}
		}
		if above.Cmp(top) > 0 {
			top = above
		}
		if below.Cmp(bottom) < 0 {
			bottom = below
		}
	}
	extent, last := top.Sub(bottom), c.axis.slots-1
	d := drawing{
		Width: c.axis.slots * slotWidth, Height: chartHeight, Baseline: chartHeight - scale(bottom, extent),
		Top: c.Text(top), Bottom: c.Text(bottom),
		Ticks: []string{c.axis.label(0), c.axis.label(last / 2), c.axis.label(last)},
	}
	for slot := range c.axis.slots {
		if col := c.column(slot, d.Baseline, extent); len(col.Bars) > 0 {
			d.Columns = append(d.Columns, col)
		}
	}
	return d
}

func (c *chart) column(slot, baseline int, extent domain.Amount) column {
	col := column{X: slot*slotWidth + 1, Width: slotWidth - 2, Time: c.axis.label(slot)}
	above, below, words := baseline, baseline, []string{col.Time}
	for _, s := range c.Series {
		value := s.values[slot]
		col.Figures = append(col.Figures, c.Text(value))
		if value.IsZero() {
			continue
		}
		words = append(words, s.Name+" "+c.Text(value))
		height := max(scale(value, extent), leastHeight)
		if value.Cmp(domain.Amount{}) > 0 {
			above -= height
			col.Bars = append(col.Bars, bar{above, height, s.Class})
		} else {
			col.Bars = append(col.Bars, bar{below, height, s.Class})
			below += height
		}
	}
	col.Title = strings.Join(words, " · ")
	return col
}

// scale is the height of a part of the extent, whatever its sign, worked out exactly and rounded down.
func scale(part, extent domain.Amount) int {
	if extent.IsZero() {
		return 0
	}
	share, _ := new(big.Rat).SetString(part.String()) // an amount is always a plain decimal
	whole, _ := new(big.Rat).SetString(extent.String())
	share.Abs(share).Quo(share, whole).Mul(share, big.NewRat(chartHeight, 1))
	return int(new(big.Int).Quo(share.Num(), share.Denom()).Int64())
}
