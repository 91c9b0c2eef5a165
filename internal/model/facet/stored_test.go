package facet_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
)

func encoded(t *testing.T, index *facet.Index) []byte {
	t.Helper()
	stored, err := index.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

func decoded(t *testing.T, stored []byte) *facet.Index {
	t.Helper()
	index, err := facet.Decode(stored)
	if err != nil {
		t.Fatal(err)
	}
	return index
}

// The release wrote the file for 12 components and 5,000 findings. Finding i has the path "file<i>"
// and the rule "rule<i mod 200>". Those from 7 to 10 have something more.
func TestFacetsOfTheReleaseOpen(t *testing.T) {
	released, err := os.ReadFile("testdata/156ebfe.facets")
	if err != nil {
		t.Fatal(err)
	}
	for name, stored := range map[string][]byte{"as released": released, "written again": encoded(t, decoded(t, released))} {
		view := facet.Published(decoded(t, stored))
		if summary := view.Summary(); summary.Total != 5000 || summary.Components != 12 || summary.Severities[finding.High] != 4999 {
			t.Errorf("%s: the summary is %+v", name, summary)
		}
		for _, want := range []struct {
			facet    facet.Name
			value    string
			ordinals []uint32
		}{
			{facet.Severity, "critical", []uint32{7}},
			{facet.Category, "vulnerability", []uint32{7}},
			{facet.Scanner, "osv", []uint32{7}},
			{facet.Package, "fern@1.2", []uint32{7}},
			{facet.SuppressedInSource, facet.Yes, []uint32{8}},
			{facet.New, facet.Yes, []uint32{9, 10}},
			{facet.Regression, facet.Yes, []uint32{10}},
			{"a later facet", facet.Yes, nil},
		} {
			if got := view.Any(want.facet, want.value).ToArray(); !slices.Equal(got, want.ordinals) {
				t.Errorf("%s: %s=%s has %v, want %v", name, want.facet, want.value, got, want.ordinals)
			}
		}
		if rule := view.Any(facet.Rule, "rule199"); rule.GetCardinality() != 25 || !rule.Contains(4999) {
			t.Errorf("%s: rule199 has %v", name, rule)
		}
		if got := view.Paths(func(path string) bool { return path == "file3" || path == "file4999" }).ToArray(); !slices.Equal(got, []uint32{3, 4999}) {
			t.Errorf("%s: two paths have %v", name, got)
		}
	}
}

func TestANewMarkNeedsNoNewVersion(t *testing.T) {
	const mark facet.Name = "in_test_code"
	index := facet.NewIndex()
	index.Add(&finding.Finding{})
	index.Add(&finding.Finding{}, mark)
	if got := facet.Published(decoded(t, encoded(t, index))).Any(mark, facet.Yes).ToArray(); !slices.Equal(got, []uint32{1}) {
		t.Errorf("the mark has %v", got)
	}
}

func TestALaterVersionIsRefused(t *testing.T) {
	later := bytes.Replace(encoded(t, facet.NewIndex()), []byte("vaglio facets 1\n"), []byte("vaglio facets 12\n"), 1)
	if _, err := facet.Decode(later); err == nil || !strings.Contains(err.Error(), "newer Vaglio") {
		t.Errorf("got %v", err)
	}
}
