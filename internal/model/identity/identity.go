// Package identity decides which findings of different scans are the same problem.
//
// Every finding has a key, which follows from the finding alone and is usually its fingerprint.
// It also has an identity, which decisions and alerts are attached to. The identity equals the key,
// unless Match recognised an earlier finding with another key, as after a rename.
package identity

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"vaglio/internal/model/finding"
)

// ID is a key or an identity.
type ID [16]byte

// Compare orders IDs by their bytes.
func (id ID) Compare(other ID) int { return bytes.Compare(id[:], other[:]) }

// Entry is what is kept of one finding in order to recognise it later.
type Entry struct {
	Key, Identity ID
	// Digest covers everything that the finding says, its position included.
	Digest  uint64
	Ordinal uint32
	// Twin says that only position tells the finding from others of its scan.
	Twin bool
	// Masked says that the finding is a secret whose value the report hid. It is always new and takes no decision.
	Masked bool
}

// NewEntry describes the finding at that place of a scan. encoded is its canonical encoding.
func NewEntry(f *finding.Finding, ordinal uint32, encoded []byte) Entry {
	key := KeyOf(f)
	return Entry{
		Key: key, Identity: key, Digest: xxhash.Sum64(encoded), Ordinal: ordinal,
		Twin: f.Twins > 0 && (key == ID(f.Fingerprint) || f.Metadata.StartsEarlier), Masked: f.Metadata.Masked,
	}
}

// KeyOf returns the finding's key. Where the fingerprint says too little, the key includes the place.
// Keys are stored, so the same finding must always get the same one.
func KeyOf(f *finding.Finding) ID {
	switch {
	case f.Metadata.Masked:
		// The fingerprint of a masked secret differs in every scan.
		return derive(ID{}, "masked", f.Scanner, f.Rule, f.Path, f.Line, f.Column)
	case f.Metadata.StartsEarlier:
		// The fingerprint may rest on a line such as "shell=True,", and miss the command before it.
		return derive(ID(f.Fingerprint), "statement", f.Metadata.LineHash)
	case !lacksCode(f):
		return ID(f.Fingerprint)
	case f.Metadata.LineHash != "":
		return derive(ID(f.Fingerprint.Twin(0)), "line hash", f.Metadata.LineHash)
	default:
		return derive(ID(f.Fingerprint.Twin(0)), "place", f.Line, f.Column)
	}
}

// lacksCode reports whether a finding points at a line without showing it, so that its fingerprint rests on its message alone.
func lacksCode(f *finding.Finding) bool {
	return f.Line > 0 && f.Metadata.Package == "" && f.Category != finding.Secret && strings.TrimSpace(f.Snippet) == ""
}

func derive(from ID, parts ...any) ID {
	sum := sha256.Sum256(fmt.Appendf(from[:], "%#v", parts))
	return ID(sum[:len(ID{})])
}

// Sort orders a scan's entries by key. Findings that share a key, such as two without code at one place, get distinct ones.
func Sort(entries []Entry) {
	byKey := func(a, b Entry) int { return cmp.Or(a.Key.Compare(b.Key), cmp.Compare(a.Ordinal, b.Ordinal)) }
	slices.SortFunc(entries, byKey)
	changed := false
	for first, i := 0, 1; i < len(entries); i++ {
		if entries[i].Key != entries[first].Key {
			first = i
			continue
		}
		key := derive(entries[first].Key, "repeat", i-first)
		entries[i].Key, entries[i].Identity, changed = key, key, true
	}
	if changed {
		slices.SortFunc(entries, byKey)
	}
}

// Find returns the entry with that key among sorted entries.
func Find(entries []Entry, key ID) (Entry, bool) {
	at, found := slices.BinarySearchFunc(entries, key, func(entry Entry, key ID) int { return entry.Key.Compare(key) })
	if !found {
		return Entry{}, false
	}
	return entries[at], true
}
