// Package facet answers "which findings, and how many" for one scan from compressed bitmaps of
// ordinals, so that filters and their counts cost the same at any size and need no B-trees.
package facet

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/klauspost/compress/s2"

	"vaglio/internal/model/finding"
)

// Set is a set of ordinals. Those that this package hands out are shared and must not be changed.
type Set = roaring.Bitmap

// Name is a property that findings are filtered and counted by.
type Name string

// The facets. The last three have the one value Yes.
const (
	Severity           Name = "severity"
	Category           Name = "category"
	Scanner            Name = "scanner"
	Rule               Name = "rule"
	Package            Name = "package"
	State              Name = "state"
	New                Name = "new"
	Regression         Name = "regression"
	SuppressedInSource Name = "suppressed_in_source"

	Yes = "true"
)

// Index describes a scan's evidence. It is built at publication and never changes.
// Its exported fields are its stored form.
type Index struct {
	Size       uint32
	Components int
	Sets       map[Name]map[string]*Set
	Columns    map[Name]*Column
	// Files holds, in order, each stretch of ordinals with one path.
	Files []File
}

// File is a stretch of ordinals, from Start up to the next stretch, with one path.
type File struct {
	Path  string
	Start uint32
}

// NewIndex returns an index without findings.
func NewIndex() *Index {
	return &Index{Sets: map[Name]map[string]*Set{}, Columns: map[Name]*Column{Rule: newColumn(), Package: newColumn()}}
}

// PackageKey is the value of the Package facet.
func PackageKey(name, version string) string { return strings.TrimSuffix(name+"@"+version, "@") }

// Add records the next finding in publication order, and that it has each of the marks.
func (x *Index) Add(f *finding.Finding, marks ...Name) {
	x.add(Severity, string(f.Severity))
	x.add(Category, string(f.Category))
	x.add(Scanner, f.Scanner)
	x.Columns[Rule].add(f.Rule)
	pkg := ""
	if f.Metadata.Package != "" {
		pkg = PackageKey(f.Metadata.Package, f.Metadata.Version)
	}
	x.Columns[Package].add(pkg)
	if f.SuppressedInSource {
		x.add(SuppressedInSource, Yes)
	}
	for _, mark := range marks {
		x.add(mark, Yes)
	}
	if len(x.Files) == 0 || x.Files[len(x.Files)-1].Path != f.Path {
		x.Files = append(x.Files, File{strings.Clone(f.Path), x.Size})
	}
	x.Size++
}

func (x *Index) add(name Name, value string) {
	set := x.Sets[name][value]
	if set == nil {
		if x.Sets[name] == nil {
			x.Sets[name] = map[string]*Set{}
		}
		set = roaring.New()
		x.Sets[name][strings.Clone(value)] = set // The value may be a slice of a whole page.
	}
	set.Add(x.Size)
}

const storedBlock = 32 << 10

// Encode returns the stored form.
func (x *Index) Encode() ([]byte, error) {
	for _, sets := range x.Sets {
		for _, set := range sets {
			set.RunOptimize()
		}
	}
	// gob holds a whole value in memory, several times over, so the files follow a part at a time.
	var stored bytes.Buffer
	compressor := s2.NewWriter(&stored, s2.WriterBlockSize(storedBlock), s2.WriterConcurrency(1))
	encoder, head := gob.NewEncoder(compressor), *x
	head.Files = nil
	err := encoder.Encode(head)
	for files := range slices.Chunk(x.Files, 4096) {
		err = errors.Join(err, encoder.Encode(files))
	}
	err = errors.Join(err, compressor.Close())
	return stored.Bytes(), err
}

// Decode reads the stored form.
func Decode(data []byte) (*Index, error) {
	x := new(Index)
	decoder := gob.NewDecoder(s2.NewReader(bytes.NewReader(data), s2.ReaderMaxBlockSize(storedBlock)))
	if err := decoder.Decode(x); err != nil {
		return nil, fmt.Errorf("reading a scan's facets: %w", err)
	}
	for {
		var files []File
		if err := decoder.Decode(&files); errors.Is(err, io.EOF) {
			return x, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading a scan's files: %w", err)
		}
		x.Files = append(x.Files, files...)
	}
}

// eachFile visits every stretch as a half-open range.
func (x *Index) eachFile(visit func(path string, start, end uint64)) {
	for i, file := range x.Files {
		end := x.Size
		if i+1 < len(x.Files) {
			end = x.Files[i+1].Start
		}
		visit(file.Path, uint64(file.Start), uint64(end))
	}
}

// Paths returns the findings whose path matches.
func (x *Index) Paths(matches func(path string) bool) *Set {
	set := roaring.New()
	var from, to uint64
	x.eachFile(func(path string, start, end uint64) {
		if !matches(path) {
			return
		}
		if start != to {
			set.AddRange(from, to)
			from = start
		}
		to = end
	})
	set.AddRange(from, to)
	return set
}
