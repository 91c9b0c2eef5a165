package decisionimport

import (
	"path"
	"slices"
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/redact"
)

// maxCompared keeps the work linear. An entry that leaves more findings than this to choose from is ambiguous.
const maxCompared = 1000

// candidate is a finding that some entry names the rule or advisory of.
type candidate struct {
	id                     int64
	scanner, rule, path    string
	line, column           int32
	code, message          string
	dependency             dependency
	isDependency, isSecret bool
	decided                bool
}

// key is one way to look findings up: by a name and a file, and by what else is set.
type key struct {
	way          way
	name, path   string
	line, column int32
	text         string
}

type way uint8

const (
	byFingerprint way = iota
	byMessage
	byColumn
	byLine
	byCode
	byFile
	byPackage
	byAdvisory
)

// index holds the findings of a scan that a file's entries may be about.
type index struct {
	wanted, scanners, paths map[string]bool
	candidates              map[key][]*candidate
}

func newIndex(entries []*entry) *index {
	x := &index{wanted: map[string]bool{}, scanners: map[string]bool{}, paths: map[string]bool{}, candidates: map[key][]*candidate{}}
	for _, e := range entries {
		for _, name := range e.names {
			x.wanted[strings.ToLower(name)] = true
		}
	}
	return x
}

func (x *index) add(f *apitype.Finding, decided bool) {
	x.scanners[f.Scanner] = true
	var c *candidate
	for _, name := range lowerCase(append([]string{f.Rule}, f.Metadata.Advisories...)) {
		if !x.wanted[name] {
			continue
		}
		if c == nil {
			c = &candidate{
				id: f.ID, scanner: f.Scanner, rule: f.Rule, path: f.Path, line: f.Line, column: f.Column, message: f.Message,
				code: codeAt(f.Snippet, f.SnippetLine, f.Line), dependency: newDependency(f.Metadata.Package, f.Metadata.Version, f.Metadata.PURL),
				isDependency: f.Category == finding.Vulnerability, isSecret: f.Category == finding.Secret, decided: decided,
			}
			x.paths[f.Path] = true
		}
		keys := append(placeKeys(name, c.path, c.line, c.column, c.message), key{way: byFile, name: name, path: c.path})
		// A twin's fingerprint is its position, and a secret's code shows nothing of the secret.
		if f.Twins == 0 {
			keys = append(keys, key{way: byFingerprint, name: name, text: f.Fingerprint})
		}
		if c.code != "" && !c.isSecret {
			keys = append(keys, key{way: byCode, name: name, path: c.path, text: c.code})
		}
		if c.isDependency {
			keys = append(keys, key{way: byPackage, name: name, text: c.dependency.key()}, key{way: byAdvisory, name: name})
		}
		for _, k := range keys {
			x.candidates[k] = append(x.candidates[k], c)
		}
	}
}

func placeKeys(name, file string, line, column int32, message string) []key {
	return []key{{byMessage, name, file, line, column, message}, {byColumn, name, file, line, column, ""}, {byLine, name, file, line, 0, ""}}
}

func lowerCase(names []string) []string {
	lowered := make([]string, len(names))
	for i, name := range names {
		lowered[i] = strings.ToLower(name)
	}
	slices.Sort(lowered)
	return slices.Compact(lowered)
}

// match is the findings that an entry fits.
type match struct {
	found     []*candidate
	ambiguous bool
	// moved says that they were found by their code alone, which gives way to an entry that has the right line.
	moved bool
}

// find tries the ways in which an entry can be recognised, the surest first.
func (x *index) find(e *entry) match {
	file, entryNames := x.relative(e.path), lowerCase(e.names)
	for _, k := range lookups(e, file) {
		var found []*candidate
		for _, k.name = range entryNames {
			if len(x.candidates[k]) > maxCompared {
				return match{ambiguous: true}
			}
			for _, c := range x.candidates[k] {
				if x.fits(e, file, c, k.way) {
					found = append(found, c)
				}
			}
		}
		// A file that names the scanner knows the rule too, and need not be matched by an alias.
		found = prefer(found, func(c *candidate) bool { return c.scanner == e.scanner && c.rule == e.names[0] })
		if found = prefer(found, func(c *candidate) bool { return c.path == file }); len(found) > 0 {
			return match{found, slices.ContainsFunc(found, found[0].differsFrom), k.way == byCode}
		}
	}
	return match{}
}

func lookups(e *entry, file string) (keys []key) {
	if e.fingerprint != "" {
		keys = append(keys, key{way: byFingerprint, text: e.fingerprint})
	}
	place := placeKeys("", file, e.line, e.column, e.message)
	switch {
	case e.message != "":
		keys = append(keys, place[0])
	case e.dependency.name != "" && e.line == 0:
		return append(keys, key{way: byPackage, text: e.dependency.key()})
	}
	if e.line > 0 {
		if e.column > 0 {
			keys = append(keys, place[1])
		}
		keys = append(keys, place[2])
	}
	switch {
	case e.dependency.name != "":
		return append(keys, key{way: byPackage, text: e.dependency.key()})
	case e.code != "":
		return append(keys, key{way: byCode, path: file, text: e.code})
	case e.line > 0:
		return keys
	case file != "":
		return append(keys, key{way: byFile, path: file})
	}
	return append(keys, key{way: byAdvisory})
}

func (x *index) fits(e *entry, file string, c *candidate, by way) bool {
	switch {
	case e.scanner != c.scanner && x.scanners[e.scanner], c.isDependency && !e.dependency.covers(c.dependency):
		return false
	case by == byFingerprint:
		return true
	case c.isDependency && e.state == finding.Fixed && e.dependency.version == "" && c.dependency.version != "" && by >= byPackage:
		return false // "Fixed" in no particular version says nothing of the one that was found.
	case by == byPackage:
		// One tool names the manifest, and another the lock file beside it.
		return file == "" || path.Dir(file) == path.Dir(c.path)
	}
	// Tools quote more or less of a line, and Vaglio redacts what it stores.
	return c.isDependency || strings.Contains(c.code, e.code) || strings.Contains(e.code, c.code) || sameButRedacted(c.code, e.code)
}

// sameButRedacted reports whether code has every piece of redacted that is left, or is only the secret.
func sameButRedacted(redacted, code string) bool {
	pieces := strings.Split(redacted, redact.Mark)
	missing := func(piece string) bool { return !strings.Contains(code, piece) }
	return len(pieces) > 1 && (!slices.ContainsFunc(pieces, missing) || !strings.ContainsAny(code, " ="))
}

// differsFrom is false for one advisory on one package in one file, whoever reported it, and for exact duplicates.
func (c *candidate) differsFrom(other *candidate) bool {
	if c.isDependency && other.isDependency && c.dependency.name != "" {
		return c.path != other.path || !c.dependency.covers(other.dependency) || !other.dependency.covers(c.dependency)
	}
	return c.path != other.path || c.rule != other.rule || c.line != other.line || c.column != other.column || c.message != other.message || c.code != other.code
}

// prefer narrows the candidates to the wanted ones, if there are any.
func prefer(found []*candidate, wanted func(*candidate) bool) []*candidate {
	if !slices.ContainsFunc(found, wanted) {
		return found
	}
	return slices.DeleteFunc(found, func(c *candidate) bool { return !wanted(c) })
}

// relative cleans a path. An absolute one, from the machine that ran a tool, loses folders until it is a file of the scan.
func (x *index) relative(file string) string {
	if file = path.Clean(strings.ReplaceAll(file, `\`, "/")); file == "." {
		return ""
	}
	if !strings.HasPrefix(file, "/") && !strings.HasPrefix(file[1:], ":/") {
		return file
	}
	for rest, more := file, true; more; _, rest, more = strings.Cut(rest, "/") {
		if x.paths[rest] {
			return rest
		}
	}
	return file
}

// codeAt returns one line of a snippet that begins at line first, or its first line if that is unknown. White space is folded.
func codeAt(snippet string, first, line int32) string {
	for text := range strings.Lines(snippet) {
		if first == 0 || first >= line {
			return strings.Join(strings.Fields(text), " ")
		}
		first++
	}
	return ""
}
