// Package facet answers "which findings, and how many" for one scan from compressed bitmaps of
// ordinals, so that filters and their counts cost the same at any size and need no B-trees.
package facet

import (
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/finding"
)

// Set is a set of ordinals. Those that this package hands out are shared and must not be changed.
type Set = roaring.Bitmap

// Name is a property that findings are filtered and counted by.
type Name string

// The facets. The last four are marks: their only value is Yes. The names are stored, so they never change.
const (
	Severity           Name = "severity"
	Category           Name = "category"
	Scanner            Name = "scanner"
	Rule               Name = "rule"
	Package            Name = "package"
	Secret             Name = "secret"
	CWE                Name = "cwe"
	State              Name = "state"
	New                Name = "new"
	Regression         Name = "regression"
	SuppressedInSource Name = "suppressed_in_source"
	Doubtful           Name = "doubtful"
	Exploited          Name = "exploited"

	Yes = "true"
)

// Index describes a scan's evidence. It is built at publication and never changes.
type Index struct {
	Size       uint32
	Components int
	Sets       map[Name]map[string]*Set
	Columns    map[Name]*Column
	// Files lists the runs of consecutive findings that share a path, in order.
	Files []File

	secrets secretList
}

// File is a run of findings with one path, from the ordinal Start up to the start of the next run.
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

var noCWE = []string{"none"}

// CWEValues are a finding's values of the CWE facet. Every finding has one, so an index without the facet is one from before it existed.
func CWEValues(cwes []int) []string {
	if len(cwes) == 0 {
		return noCWE
	}
	values := make([]string, len(cwes))
	for i, cwe := range cwes {
		values[i] = strconv.Itoa(cwe)
	}
	return values
}

// PackageName is the name in a PackageKey. A name may itself begin with @.
func PackageName(key string) string {
	if at := strings.LastIndexByte(key, '@'); at > 0 {
		return key[:at]
	}
	return key
}

// Mark records which findings have a mark that could only be told once all were added.
func (x *Index) Mark(name Name, ordinals *Set) {
	if !ordinals.IsEmpty() {
		x.Sets[name] = map[string]*Set{Yes: ordinals}
	}
}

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
	x.secrets = x.secrets.with(f.Metadata.SecretID, x.Size)
	for _, value := range CWEValues(f.Metadata.CWE) {
		x.add(CWE, value)
	}
	if f.SuppressedInSource {
		x.add(SuppressedInSource, Yes)
	}
	if f.Metadata.SecretReason.Doubtful() {
		x.add(Doubtful, Yes)
	}
	if f.Metadata.Exploited {
		x.add(Exploited, Yes)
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

// eachFile visits every run of one path as a half-open range of ordinals.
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
