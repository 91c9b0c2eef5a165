package review

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
)

// digestOf identifies what reapplying would write. A decision that has only been carried to a further scan since stays the same.
func digestOf(candidates []candidate) string {
	whole, contents := sha256.New(), map[int64][sha256.Size]byte{}
	var line []byte
	for _, c := range candidates {
		if c.obstacle != "" {
			continue
		}
		content, known := contents[c.DecisionID]
		if !known {
			d, expiry := withOrigin(*c.earlier), int64(0)
			if d.ExpiresAt != nil {
				expiry = d.ExpiresAt.UnixMicro()
			}
			content = sha256.Sum256(fmt.Appendf(nil, "%s %q %d %q %d", d.State, d.Reason, expiry, d.OriginBy, d.OriginScanID))
			contents[c.DecisionID] = content
		}
		line = append(binary.BigEndian.AppendUint32(line[:0], c.ordinal), content[:]...)
		whole.Write(line)
	}
	return hex.EncodeToString(whole.Sum(nil))
}
