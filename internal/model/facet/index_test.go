package facet_test

import (
	"fmt"
	"slices"
	"testing"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
)

func TestAnIndexWithManyValuesComesBackWhole(t *testing.T) {
	const size, rules = 10_000, 300
	built := facet.NewIndex()
	for i := range size {
		f := finding.Finding{Path: fmt.Sprint("file", i), Rule: fmt.Sprint("rule", i%rules)}
		if i%1000 == 7 {
			f.Metadata = finding.Metadata{Package: "left-pad", Version: fmt.Sprint(i / 5000)}
		}
		built.Add(&f)
	}
	stored, err := built.Encode()
	if err != nil {
		t.Fatal(err)
	}
	index, err := facet.Decode(stored)
	if err != nil || !slices.Equal(index.Files, built.Files) {
		t.Fatalf("the files changed: %v", err)
	}
	view := facet.Published(index)
	for i := range uint32(size) {
		if !view.Has(facet.Rule, fmt.Sprint("rule", i%rules), i) || view.Has(facet.Rule, fmt.Sprint("rule", (i+1)%rules), i) {
			t.Fatalf("finding %d has another rule", i)
		}
	}
	if got := view.Any(facet.Package, "left-pad@1", "").ToArray(); !slices.Equal(got, []uint32{5007, 6007, 7007, 8007, 9007}) {
		t.Errorf("the package has %v", got)
	}
	if _, err := facet.Decode(stored[:len(stored)-1]); err == nil {
		t.Error("an index that was cut off was read")
	}
}
