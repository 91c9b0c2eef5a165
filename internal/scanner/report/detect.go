package report

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"vaglio/internal/model/fault"
)

// foreign lists JSON documents that teams are likely to bring and that Vaglio does not read.
var foreign = []format{
	{name: "an SPDX document", marks: []string{"/spdxVersion"}},
	{name: "Syft's own JSON", marks: []string{"/artifactRelationships"}},
	{name: "an npm audit report", marks: []string{"/auditReportVersion", "/advisories /muted"}},
	{name: "Checkov's own JSON", marks: []string{"/check_type", "/*/check_type", "/checkov_version"}},
	{name: "Snyk's own JSON", marks: []string{"/vulnerabilities /dependencyCount"}},
	{name: "a GitLab security report", marks: []string{"/vulnerabilities /scan"}},
	{name: "a Dependency-Check report", marks: []string{"/reportSchema"}},
	{name: "ESLint's own JSON", marks: []string{"/*/filePath /*/messages"}},
	{name: "an OpenVEX document", marks: []string{"/@context /statements"}},
}

// signatures name files that are not JSON by their first bytes, in lower case.
var signatures = [][2]string{
	{"<!doctype html", "an HTML page"}, {"<html", "an HTML page"}, {"<", "XML or HTML"},
	{"pk\x03\x04", "a zip archive"}, {"%pdf", "a PDF document"}, {"\x1f", "compressed twice"},
	{"spdxversion:", "an SPDX document"}, {"{\x00", "UTF-16 without a byte order mark"},
	{"[\x00", "UTF-16 without a byte order mark"}, {"\x00{", "UTF-16 without a byte order mark"},
}

// detection is what the content of a file shows.
type detection struct {
	format, hinted, foreign string
	empty                   bool
	// blank is "null", "[]" or "{}" when the file holds no more than that.
	blank string
}

// markPaths holds every path that a mark names, and the paths that lead to them.
var markPaths = sync.OnceValue(func() map[string]bool {
	paths := map[string]bool{}
	for _, f := range slices.Concat(formats, foreign) {
		for path := range strings.FieldsSeq(strings.Join(slices.Concat(f.marks, f.hints), " ")) {
			for ; path != ""; path = path[:strings.LastIndexByte(path, '/')] {
				paths[path] = true
			}
		}
	}
	return paths
})

var errDetected = errors.New("the format is known")

// detect reads until the keys show a format, and leaves what it read in the spill. A mark is a
// list of paths that must all exist, where * is the first element of a list.
func (s *reading) detect() (detection, error) {
	p := prober{document: s.open(s.input, position{line: 1}), seen: map[string]bool{}}
	p.recording = true
	kind := p.peek()
	err := p.visit("")
	if errors.Is(err, errDetected) {
		return p.found, nil
	}
	if s.input.failure != nil {
		return p.found, s.input.failure
	}
	head, readErr := io.ReadAll(io.NewSectionReader(&s.spill, 0, min(s.spill.size(), 256)))
	switch {
	case readErr != nil:
		return p.found, readErr
	case kind == 0 && len(bytes.Trim(p.decoder.UnreadBuffer(), " \t\r\n")) == 0:
		return detection{empty: true}, nil
	case kind != '{' && kind != '[' && kind != 'n', err != nil && p.visited <= 2 && !p.keyed:
		return p.found, notJSON(head, p.here())
	case err != nil:
		return p.found, err
	case p.visited == 1 && !p.keyed:
		p.found.blank = map[byte]string{'n': "null", '[': "[]", '{': "{}"}[byte(kind)]
	case s.Format != "":
		return p.found, nil
	}
	if i := slices.IndexFunc(formats, func(f format) bool { return p.shows(f.hints) }); i >= 0 {
		p.found.hinted = formats[i].name
	}
	return p.found, p.end()
}

func notJSON(head []byte, at position) error {
	start := strings.ToLower(strings.TrimSpace(string(head)))
	for _, signature := range signatures {
		if strings.HasPrefix(start, signature[0]) {
			return fault.ReportUnknown.New("The file is %s, not a JSON report, from line 1.", signature[1])
		}
	}
	return fault.ReportUnknown.New("The file does not begin as a JSON report does, at %s. "+
		"If log lines come before the report, have the tool write the report to a file of its own.", at)
}

type prober struct {
	*document
	seen    map[string]bool
	found   detection
	visited int
	keyed   bool
}

func (p *prober) visit(path string) error {
	p.visited++
	p.seen[path] = true
	if p.found = (detection{format: p.match(formats), foreign: p.match(foreign)}); p.found != (detection{}) {
		return errDetected
	}
	switch p.peek() {
	case '{':
		return p.object(func(key string) error {
			p.keyed = true
			if inner := path + "/" + key; markPaths()[inner] && !strings.ContainsAny(key, "/*") {
				return p.visit(inner)
			}
			return nil
		})
	case '[':
		return p.array(func() error {
			if inner := path + "/*"; markPaths()[inner] && !p.seen[inner] {
				return p.visit(inner)
			}
			return p.skip()
		})
	}
	return p.skip()
}

func (p *prober) match(among []format) string {
	if i := slices.IndexFunc(among, func(f format) bool { return p.shows(f.marks) }); i >= 0 {
		return among[i].name
	}
	return ""
}

func (p *prober) shows(marks []string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool {
		return !slices.ContainsFunc(strings.Fields(mark), func(path string) bool { return !p.seen[path] })
	})
}
