package source

import (
	"fmt"
	"strings"
)

// Limits bound what Unpack accepts. Zero means no limit.
type Limits struct {
	// MaxBytes applies to the archive as it arrives and again to what it unpacks to.
	MaxBytes int64
	MaxFiles int
}

// Snapshot is a private copy of a source that holds only regular files.
type Snapshot struct {
	Dir string
	// Files are relative to Dir, with forward slashes, sorted.
	Files []string
	// Exclusions are the patterns that were applied.
	Exclusions []string
	// Unreadable is what should be in the snapshot and is not, which makes a scan partial.
	Unreadable Paths
	// Absent is what Git tracks and a sparse checkout left out, which makes a scan partial too.
	Absent Paths
	// UnreadArchives and UnreadReports are files that no engine reads, in a source without code. They too make a scan partial.
	UnreadArchives, UnreadReports Paths
	// Links, Special, Excluded and Submodules (declared, but without files) are left out by design.
	Links, Special, Excluded, Submodules Paths
}

// Unchecked describes what was left out by design.
func (s Snapshot) Unchecked() []string {
	return Sentences(
		s.Links.Describe("Links, not followed"),
		s.Special.Describe("Special files"),
		s.Excluded.Describe("Excluded by the project's settings"),
		s.Submodules.Describe("Submodules that are not checked out"),
	)
}

// Paths counts paths and keeps the first few.
type Paths struct {
	Count int
	First []string
}

const pathsKept = 5

// Add counts one path.
func (p *Paths) Add(name string) {
	if p.Count++; len(p.First) < pathsKept {
		p.First = append(p.First, name)
	}
}

// Describe lists the paths after a label, or returns "" when there are none.
func (p Paths) Describe(label string) string {
	if p.Count == 0 {
		return ""
	}
	text := label + ": " + strings.Join(p.First, ", ")
	if more := p.Count - len(p.First); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// Sentences returns the descriptions that are not empty.
func Sentences(descriptions ...string) []string {
	var kept []string
	for _, text := range descriptions {
		if text != "" {
			kept = append(kept, text)
		}
	}
	return kept
}
