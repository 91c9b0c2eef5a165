package views

import (
	"fmt"
	"slices"
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
)

// TrendLength is the most scans in a project's chart.
const TrendLength = 20

// The chart's heights are pixels and its widths percentages, so it fits any window and its text keeps its size.
const (
	plotHeight = 120
	// minBarHeight keeps one critical finding among thousands visible.
	minBarHeight = 3
	// minBarSlots keeps the bars narrow when there are few scans.
	minBarSlots = 10
)

type chart struct {
	// top is the count at the upper grid line. It is even, so the middle line has a whole number too.
	top  int
	bars []bar
}

type bar struct {
	scan             apitype.Scan
	x, middle, width string
	pieces           []piece
}

type piece struct {
	// class is a severity, or else names another series.
	class            string
	count, y, height int
}

// stack piles up a piece for each count that is not zero, the first at the bottom.
func stack(top int, classes []string, counts []int) (pieces []piece) {
	y := plotHeight
	for i, count := range counts {
		if count > 0 {
			height := max(count*plotHeight/top, minBarHeight)
			y -= height
			pieces = append(pieces, piece{classes[i], count, y, height})
		}
	}
	return pieces
}

// chartOf makes a stacked bar of counted findings for each finished scan, the worst severity at the bottom. The scans
// come latest first.
func chartOf(scans []apitype.Scan) chart {
	scans = slices.DeleteFunc(slices.Clone(scans), func(s apitype.Scan) bool { return !s.Final() })
	slices.Reverse(scans)
	var most int
	for _, s := range scans {
		most = max(most, s.Summary.Counted)
	}
	drawn, slot := chart{top: roundUp(most)}, 100/float64(max(len(scans), minBarSlots))
	percent := func(slots float64) string { return fmt.Sprintf("%.2f%%", slots*slot) }
	for i, s := range scans {
		var classes []string
		var counts []int
		for _, severity := range finding.Severities {
			classes, counts = append(classes, string(severity)), append(counts, s.Summary.CountedAll.Severities[severity])
		}
		b := bar{scan: s, x: percent(float64(i) + 0.2), middle: percent(float64(i) + 0.5), width: percent(0.6), pieces: stack(drawn.top, classes, counts)}
		drawn.bars = append(drawn.bars, b)
	}
	return drawn
}

// roundUp returns a round, even number that is at least n.
func roundUp(n int) int {
	for scale := 1; ; scale *= 10 {
		for _, step := range []int{2, 4, 6, 8, 10, 12, 16} {
			if step*scale >= n {
				return step * scale
			}
		}
	}
}

func (b bar) description() string {
	parts := []string{"gate " + strings.ToLower(Words(b.scan.Gate.Outcome))}
	for _, piece := range b.pieces {
		parts = append(parts, Number(piece.count)+" "+piece.class)
	}
	return fmt.Sprintf("Scan %d of %s: %s", b.scan.ID, b.date(), strings.Join(parts, ", "))
}

func (b bar) date() string { return b.scan.AcceptedAt.UTC().Format("2 Jan 2006") }
