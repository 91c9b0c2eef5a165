package facet

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

// The stored form is a line with its version, and then one S2 stream of gob values: a storedIndex, followed
// by lists of storedFile. The first release wrote version 1 without the line.
//
// gob matches fields by name and skips those that it cannot match, so a renamed field would read as empty.
// Never rename or retype a stored field: copy the types for a new version, and keep reading this one. A new facet
// or mark needs no new version, because it is one more key in a map.
const (
	versionPrefix = "vaglio facets "
	version1      = versionPrefix + "1\n"

	compressedBlock = 32 << 10
	// gob holds a whole value in memory several times over, so the files are written in parts.
	filesPerPart = 4096
)

type storedIndex struct {
	Size       uint32
	Components int
	// Sets are keyed by facet and value. gob writes them in Roaring's portable format.
	Sets    map[Name]map[string]*Set
	Columns map[Name]storedColumn
	// Secrets is absent from what the first release wrote.
	Secrets []byte
}

type storedColumn struct {
	Values  []string
	Numbers []byte
}

type storedFile struct {
	Path  string
	Start uint32
}

// Encode returns the stored form.
func (x *Index) Encode() ([]byte, error) {
	for _, sets := range x.Sets {
		for _, set := range sets {
			set.RunOptimize()
		}
	}
	head := storedIndex{Size: x.Size, Components: x.Components, Sets: x.Sets, Columns: map[Name]storedColumn{}, Secrets: x.secrets}
	for name, column := range x.Columns {
		head.Columns[name] = storedColumn{Values: column.Values, Numbers: column.Numbers}
	}
	stored := bytes.NewBufferString(version1)
	compressor := s2.NewWriter(stored, s2.WriterBlockSize(compressedBlock), s2.WriterConcurrency(1))
	encoder := gob.NewEncoder(compressor)
	err := encoder.Encode(head)
	for files := range slices.Chunk(x.Files, filesPerPart) {
		part := make([]storedFile, len(files))
		for i, file := range files {
			part[i] = storedFile(file)
		}
		err = errors.Join(err, encoder.Encode(part))
	}
	err = errors.Join(err, compressor.Close())
	return stored.Bytes(), err
}

// Decode reads the stored form.
func Decode(data []byte) (*Index, error) {
	data = bytes.TrimPrefix(data, []byte(version1))
	if bytes.HasPrefix(data, []byte(versionPrefix)) {
		return nil, errors.New("this scan was published by a newer Vaglio; upgrade this process to read it")
	}
	decoder := gob.NewDecoder(s2.NewReader(bytes.NewReader(data), s2.ReaderMaxBlockSize(compressedBlock)))
	var head storedIndex
	if err := decoder.Decode(&head); err != nil {
		return nil, fmt.Errorf("reading a scan's facets: %w", err)
	}
	x := &Index{Size: head.Size, Components: head.Components, Sets: head.Sets, Columns: map[Name]*Column{}, secrets: head.Secrets}
	for name, column := range head.Columns {
		x.Columns[name] = &Column{Values: column.Values, Numbers: column.Numbers}
	}
	for {
		var part []storedFile
		if err := decoder.Decode(&part); errors.Is(err, io.EOF) {
			return x, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading a scan's files: %w", err)
		}
		for _, file := range part {
			x.Files = append(x.Files, File(file))
		}
	}
}
