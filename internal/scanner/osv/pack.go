package osv

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"
)

// A pack file is, in order:
//
//	packMagic, which ends in the format's version
//	blocks of advisories, one JSON object a line
//	a block of index entries for each bucket of keys
//	a block with the root
//	the root's offset
//
// A block is a length and a zstd frame with a checksum, so damage is an error, never a miss.
// Numbers are little-endian. A change to the layout, the advisory type or a fold needs a new version.
const (
	packMagic     = "vaglio advisories 1\n"
	lengthBytes   = 4
	offsetBytes   = 8
	maxBlockBytes = 8 * maxRecordBytes
)

// PackFormat is how each pack that this version can read begins.
const PackFormat = packMagic

type root struct {
	Ecosystem string  `json:"ecosystem"`
	Buckets   []int64 `json:"buckets"`
}

// key is a digest of a package's name or of an advisory's id. Its lowest bit tells which.
type key uint64

func digest(text string) key {
	sum := sha256.Sum256([]byte(text))
	return key(binary.LittleEndian.Uint64(sum[:]))
}

func packageKey(name string) key     { return digest(name) &^ 1 }
func ratingKey(id string) key        { return digest(id) | 1 }
func releaseKey(release string) key  { return digest("release "+release) | 1 }
func (k key) isPackage() bool        { return k&1 == 0 }
func (k key) bucket(buckets int) int { return int(uint64(k>>1) % uint64(buckets)) }

// place is where an advisory lies: its block's offset, and its line there.
type place struct {
	block int64
	line  uint16
}

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.block, q.block), cmp.Compare(p.line, q.line))
}

type indexEntry struct {
	key key
	place
}

const indexEntryBytes = 18

func (e indexEntry) appendTo(b []byte) []byte {
	b = binary.LittleEndian.AppendUint64(b, uint64(e.key))
	b = binary.LittleEndian.AppendUint64(b, uint64(e.block))
	return binary.LittleEndian.AppendUint16(b, e.line)
}

var errDamaged = errors.New("the file is damaged")

// packReader reads single advisories from a pack. It is not safe for concurrent use.
type packReader struct {
	file    *os.File
	size    int64
	decoder *zstd.Decoder
	root    root
	// lines is the block of advisories that was read last, from linesAt.
	lines   [][]byte
	linesAt int64
}

func openPack(path, ecosystem string) (*packReader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBlockBytes))
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	p := &packReader{file: file, decoder: decoder}
	if err := p.readRoot(ecosystem); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *packReader) close() {
	p.decoder.Close()
	_ = p.file.Close()
}

func (p *packReader) readRoot(ecosystem string) error {
	info, err := p.file.Stat()
	if err != nil {
		return err
	}
	p.size = info.Size()
	magic, err := p.read(0, int64(len(packMagic)))
	if err != nil {
		return err
	}
	if string(magic) != packMagic {
		return errors.New("the file is not in the format of this version of Vaglio")
	}
	offset, err := p.read(p.size-offsetBytes, offsetBytes)
	if err != nil {
		return err
	}
	data, err := p.block(int64(binary.LittleEndian.Uint64(offset)))
	if err != nil {
		return err
	}
	if json.Unmarshal(data, &p.root) != nil || len(p.root.Buckets) == 0 {
		return errDamaged
	}
	if p.root.Ecosystem != ecosystem {
		return fmt.Errorf("the file holds advisories for %s", p.root.Ecosystem)
	}
	return nil
}

func (p *packReader) read(offset, length int64) ([]byte, error) {
	if offset < 0 || length == 0 || length > p.size-offset {
		return nil, errDamaged
	}
	data := make([]byte, length)
	_, err := p.file.ReadAt(data, offset)
	return data, err
}

func (p *packReader) block(offset int64) ([]byte, error) {
	length, err := p.read(offset, lengthBytes)
	if err != nil {
		return nil, err
	}
	frame, err := p.read(offset+lengthBytes, int64(binary.LittleEndian.Uint32(length)))
	if err != nil {
		return nil, err
	}
	data, err := p.decoder.DecodeAll(frame, nil)
	if err != nil {
		return nil, errDamaged
	}
	return data, nil
}

func (p *packReader) bucket(number int) ([]indexEntry, error) {
	data, err := p.block(p.root.Buckets[number])
	if err != nil {
		return nil, err
	}
	if len(data)%indexEntryBytes != 0 {
		return nil, errDamaged
	}
	entries := make([]indexEntry, 0, len(data)/indexEntryBytes)
	for b := range slices.Chunk(data, indexEntryBytes) {
		le := binary.LittleEndian
		entries = append(entries, indexEntry{key(le.Uint64(b)), place{int64(le.Uint64(b[8:])), le.Uint16(b[16:])}})
	}
	return entries, nil
}

func (p *packReader) advisory(at place) (*advisory, error) {
	if at.block != p.linesAt {
		data, err := p.block(at.block)
		if err != nil {
			return nil, err
		}
		p.lines, p.linesAt = bytes.Split(data, []byte{'\n'}), at.block
	}
	var a advisory
	if int(at.line) >= len(p.lines) || json.Unmarshal(p.lines[at.line], &a) != nil {
		return nil, errDamaged
	}
	return &a, nil
}

// has reports whether any advisory is under a key, without reading one.
func (p *packReader) has(k key) (bool, error) {
	entries, err := p.bucket(k.bucket(len(p.root.Buckets)))
	return slices.ContainsFunc(entries, func(entry indexEntry) bool { return entry.key == k }), err
}

// find returns the advisories under a key. Keys can collide, so callers check names.
func (p *packReader) find(k key) ([]*advisory, error) {
	entries, err := p.bucket(k.bucket(len(p.root.Buckets)))
	if err != nil {
		return nil, err
	}
	var found []*advisory
	for _, entry := range entries {
		if entry.key != k {
			continue
		}
		a, err := p.advisory(entry.place)
		if err != nil {
			return nil, err
		}
		found = append(found, a)
	}
	return found, nil
}
