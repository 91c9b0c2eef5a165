package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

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

// report prints a figure that has no baseline.
func report(work string, figure float64, unit string) { printRow(work, amount(figure, unit), "", "") }

// compare prints a time beside its baseline, and their ratio.
func compare(work string, measured time.Duration, baselineName string, baseline time.Duration) {
	ratio := float64(measured) / float64(baseline)
	printRow(work, amount(ms(measured), "ms"), amount(ms(baseline), "ms")+" "+baselineName, fmt.Sprintf("%.2f", ratio))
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
