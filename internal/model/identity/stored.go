package identity

import (
	"encoding/binary"
	"errors"
	"iter"
)

// The flags of a stored entry.
const (
	flagTwin = 1 << iota
	flagMasked
	flagOwnIdentity
)

// storedVersion begins the stored form, which users' databases hold: add a version rather than change it.
const storedVersion = 1

var errMalformed = errors.New("the stored identities of a scan are damaged, or come from a newer Vaglio")

// Encode returns the stored form of some entries: for each its key, digest, ordinal with flags, and its identity if that is not the key.
func Encode(entries []Entry) []byte {
	b := append(make([]byte, 0, 1+len(entries)*28), storedVersion)
	for _, entry := range entries {
		flags := uint64(0)
		for flag, set := range [...]bool{entry.Twin, entry.Masked, entry.Identity != entry.Key} {
			if set {
				flags |= 1 << flag
			}
		}
		b = binary.BigEndian.AppendUint64(append(b, entry.Key[:]...), entry.Digest)
		if b = binary.AppendUvarint(b, uint64(entry.Ordinal)<<3|flags); flags&flagOwnIdentity != 0 {
			b = append(b, entry.Identity[:]...)
		}
	}
	return b
}

// Decode appends the entries that Encode stored.
func Decode(entries []Entry, stored []byte) ([]Entry, error) {
	const idSize, fixedSize = len(ID{}), len(ID{}) + 8
	if len(stored) == 0 || stored[0] != storedVersion {
		return nil, errMalformed
	}
	for rest := stored[1:]; len(rest) > 0; {
		if len(rest) <= fixedSize {
			return nil, errMalformed
		}
		packed, size := binary.Uvarint(rest[fixedSize:])
		entry := Entry{
			Key: ID(rest), Identity: ID(rest), Digest: binary.BigEndian.Uint64(rest[idSize:]),
			Ordinal: uint32(packed >> 3), Twin: packed&flagTwin != 0, Masked: packed&flagMasked != 0,
		}
		if rest = rest[fixedSize+max(size, 0):]; size <= 0 || packed&flagOwnIdentity != 0 && len(rest) < idSize {
			return nil, errMalformed
		}
		if packed&flagOwnIdentity != 0 {
			entry.Identity, rest = ID(rest), rest[idSize:]
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Pack joins IDs into one value for the database.
func Pack(ids []ID) []byte {
	packed := make([]byte, 0, len(ids)*len(ID{}))
	for _, id := range ids {
		packed = append(packed, id[:]...)
	}
	return packed
}

// Unpack is the inverse of Pack.
func Unpack(packed []byte) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for rest := packed; len(rest) >= len(ID{}) && yield(ID(rest)); rest = rest[len(ID{}):] {
		}
	}
}
