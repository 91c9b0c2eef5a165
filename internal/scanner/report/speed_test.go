package report_test

import (
	"bytes"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/report"
	"vaglio/internal/testkit/synthetic"
)

// BenchmarkRead times the readers alone, on 50,000 entries each.
func BenchmarkRead(b *testing.B) {
	for _, format := range append(report.Formats(), synthetic.CycloneDXXML) {
		b.Run(format, func(b *testing.B) {
			var text bytes.Buffer
			if err := synthetic.Write(&text, format, 50_000, 1, synthetic.Plain); err != nil {
				b.Fatal(err)
			}
			b.SetBytes(int64(text.Len()))
			options, discard := report.Options{TempDir: b.TempDir()}, sinkFunc(func(*finding.Draft) error { return nil })
			for b.Loop() {
				if _, err := report.Read(b.Context(), bytes.NewReader(text.Bytes()), options, discard); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
