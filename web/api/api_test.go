package api

import (
	"testing"

	"vaglio/internal/service/app"
)

// BenchmarkNew is what the API adds to the server's start.
func BenchmarkNew(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		New(&app.App{}, nil)
	}
}
