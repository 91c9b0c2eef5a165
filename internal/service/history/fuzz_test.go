package history

import (
	"slices"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/identity"
)

// An alert's stored findings are refused, or mean the same when they are stored again.
func FuzzMembers(f *testing.F) {
	f.Add(encodeMembers([]member{
		{part: 1, identity: identity.ID{1}, key: identity.ID{1}, row: 10_000_000, severity: finding.High, state: finding.Open, onDefault: true, exploited: true},
		{part: 300, identity: identity.ID{1}, key: identity.ID{2}, row: 20_000_007, severity: finding.Low, state: finding.AcceptedRisk, expires: 1 << 50},
	}))
	f.Fuzz(func(t *testing.T, stored []byte) {
		members, err := decodeMembers(stored)
		if err != nil {
			return
		}
		if again, err := decodeMembers(encodeMembers(members)); err != nil || !slices.Equal(again, members) {
			t.Errorf("%v came back as %v, %v", members, again, err)
		}
	})
}
