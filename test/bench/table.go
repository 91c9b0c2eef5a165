package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// target is what a figure must reach and its goal. A goal above the must makes more better.
type target struct {
	must, goal float64
	unit       string
}

var none target

func (t target) cells(figure float64) []string {
	if t == none {
		return []string{"", "", ""}
	}
	reaches := func(bound float64) bool {
		return figure <= bound && t.goal <= t.must || figure >= bound && t.goal > t.must
	}
	verdict := "**neither**"
	if reaches(t.goal) {
		verdict = "goal"
	} else if reaches(t.must) {
		verdict = "must"
	}
	return []string{amount(t.must, t.unit), amount(t.goal, t.unit), verdict}
}

func amount(figure float64, unit string) string {
	if figure >= 100 {
		return fmt.Sprintf("%s %s", thousands(int(figure+0.5)), unit)
	}
	return fmt.Sprintf("%.3g %s", figure, unit)
}

func thousands(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// report prints a figure in the target's unit, or in unit where there is no target.
func report(work string, figure float64, unit string, t target) {
	t.unit = unit
	if t.must == 0 {
		t = none
	}
	printRow(append([]string{work, amount(figure, unit), "", ""}, t.cells(figure)...)...)
}

// compare prints a time beside its baseline. The target is for their ratio.
func compare(work string, measured time.Duration, baselineName string, baseline time.Duration, t target) {
	ratio := float64(measured) / float64(baseline)
	if t != none {
		t.unit = "times"
	}
	printRow(append([]string{work, amount(ms(measured), "ms"), amount(ms(baseline), "ms") + " " + baselineName, fmt.Sprintf("%.2f", ratio)}, t.cells(ratio)...)...)
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

type samples []time.Duration

func sample(n int, work func(i int)) samples {
	times := make(samples, n)
	for i := range times {
		times[i] = timed(func() { work(i) })
	}
	return times
}

func (s samples) percentile(p int) time.Duration {
	return slices.Sorted(slices.Values(s))[len(s)*p/100]
}
func (s samples) median() time.Duration { return s.percentile(50) }
