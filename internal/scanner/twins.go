package scanner

import (
	"cmp"
	"encoding/binary"
	"slices"

	"vaglio/internal/model/finding"
)

// mayRepeat returns a test that every twin passes and few others do, which spares a map of all fingerprints.
func mayRepeat(entries []entry) func(finding.Fingerprint) bool {
	once, twice := make([]uint32, len(entries)), make([]uint32, len(entries))
	place := func(f finding.Fingerprint) (word uint32, bit uint32) {
		return binary.LittleEndian.Uint32(f[:]) % uint32(len(entries)), 1 << (f[4] % 32)
	}
	for i := range entries {
		word, bit := place(entries[i].fingerprint)
		twice[word] |= once[word] & bit
		once[word] |= bit
	}
	return func(f finding.Fingerprint) bool {
		word, bit := place(f)
		return twice[word]&bit != 0
	}
}

func numberTwins(entries []entry) {
	first, suspect := map[finding.Fingerprint]int32{}, mayRepeat(entries)
	var twins []*entry
	for i := range entries {
		e := &entries[i]
		if !suspect(e.fingerprint) {
			continue
		}
		leader, seen := first[e.fingerprint]
		if !seen {
			first[e.fingerprint] = int32(i)
			continue
		}
		if entries[leader].twins == 0 {
			entries[leader].twins, twins = 1, append(twins, &entries[leader])
		}
		entries[leader].twins++
		twins = append(twins, e)
	}
	for _, e := range twins {
		e.twins = entries[first[e.fingerprint]].twins
	}
	slices.SortFunc(twins, func(a, b *entry) int {
		return cmp.Or(a.fingerprint.Compare(b.fingerprint), cmp.Compare(a.line, b.line), cmp.Compare(a.column, b.column), cmp.Compare(a.checksum, b.checksum))
	})
	for len(twins) > 0 {
		group := twins[:twins[0].twins]
		for n, e := range group {
			e.fingerprint = e.fingerprint.Twin(n)
		}
		twins = twins[len(group):]
	}
}
