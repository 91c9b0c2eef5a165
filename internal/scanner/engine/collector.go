package engine

import (
	"slices"
	"sync"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/task"
)

// countsEvery spaces the progress reports that only bring a higher count.
const countsEvery = 250 * time.Millisecond

// collector funnels all engines into one sink and one list of coverage.
type collector struct {
	mutex    sync.Mutex
	sink     finding.Sink
	progress func([]finding.Coverage)
	reported time.Time
	coverage []finding.Coverage
	// err is the sink's first error, at which stop ends the engines.
	err  error
	stop func()
}

func newCollector(names []string, sink finding.Sink, progress func([]finding.Coverage), stop func()) *collector {
	c := &collector{sink: sink, progress: progress, stop: stop}
	for _, name := range names {
		c.coverage = append(c.coverage, finding.Coverage{Scanner: name, Outcome: finding.Waiting})
	}
	c.report()
	return c
}

func (c *collector) event(engine int, event *task.Event) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	row := &c.coverage[engine]
	switch {
	case c.err != nil:
	case event.Rule != nil:
		event.Rule.Scanner = row.Scanner
		c.err = c.sink.Rule(*event.Rule)
	case event.Draft != nil:
		event.Draft.Scanner = row.Scanner
		c.err = c.sink.Finding(event.Draft)
		if row.Findings++; time.Since(c.reported) > countsEvery {
			c.report()
		}
	default:
		row.Outcome, row.Isolation = finding.Running, event.Isolation
		c.report()
	}
	if c.err != nil {
		c.stop()
	}
}

func (c *collector) finish(engine int, final finding.Coverage) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	row := &c.coverage[engine]
	final.Scanner, final.Findings, final.Isolation = row.Scanner, row.Findings, row.Isolation
	*row = final
	c.report()
}

// report hands over a deep copy, because the receiver redacts in place.
func (c *collector) report() {
	if c.progress == nil {
		return
	}
	rows := slices.Clone(c.coverage)
	for i, row := range rows {
		rows[i].Problems, rows[i].Unchecked = slices.Clone(row.Problems), slices.Clone(row.Unchecked)
	}
	c.progress(rows)
	c.reported = time.Now()
}
