package main

import (
	"fmt"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/testkit/synthetic"
)

const million = 1_000_000

func (b *bench) newScan(count int, shape synthetic.Shape) (apitype.Scan, time.Duration) {
	return b.publish(b.newProject(), "", b.generate("sarif", count, shape), count)
}

// scaleUp publishes 100,000 and a million findings by turns, and returns the last scan.
func (b *bench) scaleUp(runs int, shape synthetic.Shape) (large apitype.Scan) {
	var tenths, wholes samples
	var peak float64
	for range runs {
		b.exec("CHECKPOINT")
		_, took := b.newScan(million/10, shape)
		tenths = append(tenths, took)
		peak = max(peak, b.peak(func() { large, took = b.newScan(million, shape) }))
		wholes = append(wholes, took)
	}
	compare(fmt.Sprintf("1,000,000 findings, %s", shape), wholes.median(), "for 100,000", tenths.median())
	compare("the same", wholes.median(), "COPY", b.bareCopy(large.ID))
	report("most resident memory of a process meanwhile", peak, "MB")
	return large
}

// A million long messages would pass the limit on an upload.
func (b *bench) millionsOfOtherShapes() {
	for _, shape := range []synthetic.Shape{synthetic.ManyRules, synthetic.ManySecrets, synthetic.RealSource} {
		b.scaleUp(3, shape)
	}
}
