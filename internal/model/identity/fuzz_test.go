package identity_test

import (
	"slices"
	"testing"

	"vaglio/internal/model/identity"
)

// Stored entries are refused, or mean the same when they are stored again.
func FuzzEntries(f *testing.F) {
	f.Add(identity.Encode([]identity.Entry{
		{Key: identity.ID{1}, Identity: identity.ID{1}, Digest: 7, Twin: true},
		{Key: identity.ID{2}, Identity: identity.ID{3}, Ordinal: 999_999, Masked: true},
	}))
	f.Fuzz(func(t *testing.T, stored []byte) {
		entries, err := identity.Decode(nil, stored)
		if err != nil {
			return
		}
		if again, err := identity.Decode(nil, identity.Encode(entries)); err != nil || !slices.Equal(again, entries) {
			t.Errorf("%v came back as %v, %v", entries, again, err)
		}
	})
}
