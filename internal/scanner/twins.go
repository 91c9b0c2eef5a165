package scanner

import (
	"cmp"
	"slices"
)

// numberTwins finds the entries that share a fingerprint, and numbers them by position so that each has its own.
// It leaves the entries in the order of their fingerprints.
func numberTwins(entries []entry) {
	slices.SortFunc(entries, func(a, b entry) int {
		if order := a.Fingerprint.Compare(b.Fingerprint); order != 0 {
			return order
		}
		if a.byChecksum && b.byChecksum {
			return cmp.Or(cmp.Compare(a.checksum, b.checksum), a.place.compare(b.place))
		}
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.checksum, b.checksum), a.place.compare(b.place))
	})
	for len(entries) > 0 {
		size := 1
		for size < len(entries) && entries[size].Fingerprint == entries[0].Fingerprint {
			size++
		}
		if size > 1 {
			for n := range size {
				entries[n].Fingerprint, entries[n].twins = entries[n].Fingerprint.Twin(n), int32(size)
			}
		}
		entries = entries[size:]
	}
}
