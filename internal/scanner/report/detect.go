package report

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
)

// detection is what the content of a file shows.
type detection struct {
	format, hinted string
	foreign        *foreignFormat
	empty, isXML   bool
	// blank is "null", "[]" or "{}" when the file holds no more than that.
	blank string
}

// markPaths holds every path that a mark names, and the paths that lead to them.
var markPaths = sync.OnceValue(func() map[string]bool {
	var marks []string
	for _, f := range formats {
		marks = slices.Concat(marks, f.marks, f.hints)
	}
	for _, f := range foreignJSON {
		marks = append(marks, f.marks...)
	}
	paths := map[string]bool{}
	for path := range strings.FieldsSeq(strings.Join(marks, " ")) {
		for ; path != ""; path = path[:strings.LastIndexByte(path, '/')] {
			paths[path] = true
		}
	}
	return paths
})

var errDetected = errors.New("the format is known")

// detect reads until the keys show a format, and leaves what it read in the spill. A mark is a
// list of paths that must all exist, where * is the first element of a list.
func (s *reading) detect() (detection, error) {
	switch root := xmlRoot(s.input.head()); {
	case root == "bom":
		return detection{format: cycloneDXFormat.name, isXML: true}, nil
	case foreignXML[root] != nil:
		return detection{foreign: foreignXML[root]}, nil
	}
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
	if p.found = p.match(); p.found != (detection{}) {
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

func (p *prober) match() detection {
	if i := slices.IndexFunc(foreignJSON, func(f foreignFormat) bool { return p.shows(f.marks) }); i >= 0 {
		return detection{foreign: &foreignJSON[i]}
	}
	if i := slices.IndexFunc(formats, func(f format) bool { return p.shows(f.marks) }); i >= 0 {
		return detection{format: formats[i].name}
	}
	return detection{}
}

func (p *prober) shows(marks []string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool {
		return !slices.ContainsFunc(strings.Fields(mark), func(path string) bool { return !p.seen[path] })
	})
}
