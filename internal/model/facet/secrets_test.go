package facet_test

import (
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
)

func TestFindingsAreFoundByTheirSecretAfterBeingStored(t *testing.T) {
	one, other, absent := strings.Repeat("a1", 16), strings.Repeat("b2", 16), strings.Repeat("c3", 16)
	index := facet.NewIndex()
	for _, id := range []string{one, "", other, one} {
		index.Add(&finding.Finding{Metadata: finding.Metadata{SecretID: id}})
	}
	stored, err := index.Encode()
	if err == nil {
		index, err = facet.Decode(stored)
	}
	if err != nil {
		t.Fatal(err)
	}
	for ids, want := range map[string][]uint32{one: {0, 3}, other + "," + one: {0, 2, 3}, absent: {}, "": {}, "a1": {}, "not hex": {}} {
		if got := facet.Published(index).Any(facet.Secret, strings.Split(ids, ",")...).ToArray(); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", ids, got, want)
		}
	}
}
