package scanner

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/protocol"
)

// packsIdleFor is how long a pack stays cached after its last use.
const packsIdleFor = 48 * time.Hour

var digestForm = regexp.MustCompile(`^[0-9a-f]{64}$`)

// packCache is a folder of advisory packs, each named by its digest.
type packCache string

func (c packCache) path(digest string) string { return filepath.Join(string(c), filepath.Base(digest)) }

// missing returns the packs that are not cached, and marks the others as used.
func (c packCache) missing(generation protocol.Generation) []protocol.Pack {
	var missing []protocol.Pack
	for _, pack := range generation.Packs {
		if now := time.Now(); !digestForm.MatchString(pack.Digest) || os.Chtimes(c.path(pack.Digest), now, now) != nil {
			missing = append(missing, pack)
		}
	}
	return missing
}

func (c packCache) sources(generation protocol.Generation) []osv.Source {
	sources := make([]osv.Source, len(generation.Packs))
	for i, pack := range generation.Packs {
		sources[i] = osv.Source{Ecosystem: pack.Ecosystem, Path: c.path(pack.Digest), FetchedAt: pack.FetchedAt}
	}
	return sources
}

// add caches a pack if it has that digest.
func (c packCache) add(digest string, content io.Reader) error {
	c.prune()
	file, err := os.CreateTemp(string(c), "incoming-")
	if err != nil {
		return fullDisk(err)
	}
	defer os.Remove(file.Name())
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, sum), content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return fullDisk(err)
	}
	if hex.EncodeToString(sum.Sum(nil)) != digest {
		return fault.AdvisoryInvalid.New("The stored advisory data does not match its digest. Update or import it again.")
	}
	return os.Rename(file.Name(), c.path(digest))
}

func (c packCache) prune() {
	entries, _ := os.ReadDir(string(c))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > packsIdleFor {
			_ = os.Remove(c.path(entry.Name()))
		}
	}
}
