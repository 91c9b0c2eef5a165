package alert

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"slices"
)

// Seen is the moment at which a list was read: the alerts_revision of each project that had something to decide in it,
// in the order of their ids. An alert that changed at a later revision is one that the reader has not seen.
type Seen []seenProject

type seenProject struct{ projectID, revision int64 }

// revisionOf is 0 for a project that had nothing in the list, so all of its alerts are unseen.
func (s Seen) revisionOf(projectID int64) int64 {
	at, found := slices.BinarySearchFunc(s, projectID, func(p seenProject, id int64) int { return cmp.Compare(p.projectID, id) })
	if !found {
		return 0
	}
	return s[at].revision
}

// String is the form in which a page keeps it.
func (s Seen) String() string {
	var encoded []byte
	var previous int64
	for _, p := range s {
		encoded = binary.AppendUvarint(binary.AppendUvarint(encoded, uint64(p.projectID-previous)), uint64(p.revision))
		previous = p.projectID
	}
	return base64.RawURLEncoding.EncodeToString(encoded)
}

// ParseSeen is the inverse of String. What it cannot read counts as unseen.
func ParseSeen(text string) (seen Seen) {
	encoded, _ := base64.RawURLEncoding.DecodeString(text)
	for projectID := int64(0); ; {
		step, stepLength := binary.Uvarint(encoded)
		if stepLength <= 0 {
			return seen
		}
		revision, revisionLength := binary.Uvarint(encoded[stepLength:])
		if revisionLength <= 0 {
			return seen
		}
		projectID += int64(step)
		seen, encoded = append(seen, seenProject{projectID, int64(revision)}), encoded[stepLength+revisionLength:]
	}
}
