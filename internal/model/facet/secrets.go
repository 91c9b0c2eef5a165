package facet

import (
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// secretList is the Secret facet: for each finding with a secret, its ordinal and the start of the secret's id.
// Nearly every secret occurs once, and the facet is only asked for one at a time. As a Column, a million would take
// 100 MB to publish and far more to filter by. This list takes 12 MB, and a millisecond to read through.
type secretList []byte

const (
	// An id is a keyed digest, so this much of it tells apart far more secrets than a scan can have.
	secretKeyBytes   = 8
	secretEntryBytes = secretKeyBytes + 4
)

func secretKey(id string) (key uint64, ok bool) {
	digest, err := hex.DecodeString(id)
	if err != nil || len(digest) < secretKeyBytes {
		return 0, false
	}
	return binary.LittleEndian.Uint64(digest), true
}

func (l secretList) with(id string, ordinal uint32) secretList {
	key, ok := secretKey(id)
	if !ok {
		return l
	}
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(l, key), ordinal)
}

// find returns the findings that have one of the secrets.
func (l secretList) find(ids []string) *Set {
	var keys []uint64
	for _, id := range ids {
		if key, ok := secretKey(id); ok {
			keys = append(keys, key)
		}
	}
	found := roaring.New()
	for ; len(l) >= secretEntryBytes; l = l[secretEntryBytes:] {
		if slices.Contains(keys, binary.LittleEndian.Uint64(l)) {
			found.Add(binary.LittleEndian.Uint32(l[secretKeyBytes:]))
		}
	}
	return found
}
