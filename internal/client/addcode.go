package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"vaglio/internal/model/apitype"
	"vaglio/internal/scanner/source"
)

const (
	maxSourceFileBytes = 16 << 20
	// A finding gets all its lines or none, since a part of them could stay the same while it changes.
	maxCodeBytes      = 8 << 10
	maxTotalCodeBytes = 256 << 20
)

// addition is text to insert in a report. It waits in a file, at from.
type addition struct{ at, from, size int64 }

// AddCode returns the report with lines from the checkout in those of its findings that have no code, and
// their number. Reviewers then see the code, and a decision follows it and passes to no other. root is the
// project's folder in the report's absolute paths. A report that gains nothing is returned as it is.
func (s Surroundings) AddCode(ctx context.Context, report Input, root string) (Input, int, error) {
	isCheckedOut := func(commit string) bool { return strings.HasPrefix(s.Checkout.Commit, commit) }
	if s.Checkout.Top == "" || s.Commit != "" && !isCheckedOut(s.Commit) {
		return report, 0, nil
	}
	found, err := findCodeless(report.text(ctx))
	// What is wrong with a report is for the server to say.
	if err != nil || len(found.results) == 0 || len(found.commits) > 0 && !slices.ContainsFunc(found.commits, isCheckedOut) {
		return report, 0, context.Cause(ctx)
	}
	tree, err := source.OpenWorkTree(ctx, s.Checkout.Top)
	if err != nil {
		return report, 0, context.Cause(ctx) // The machine has no Git.
	}
	var additions []addition
	code, err := bufferInFile("", func(w io.Writer) (err error) {
		additions, err = gatherCode(ctx, w, tree, cmp.Or(s.Checkout.Within(root), s.Checkout.Within(".")), byFile(found.results, root))
		return err
	})
	if err != nil {
		return report, 0, err
	}
	defer code.Close()
	if len(additions) == 0 {
		return report, 0, nil
	}
	completed, err := bufferCompressed(report.name, func(w io.Writer) error { return insert(w, report.text(ctx), code.file, additions) })
	return completed, len(additions), err
}

// text returns the input as UTF-8, unpacked if it is gzip.
func (i Input) text(ctx context.Context) io.Reader {
	var content io.Reader = io.NewSectionReader(i.file, 0, i.size)
	if unpacked, err := gzip.NewReader(io.NewSectionReader(i.file, 0, i.size)); err == nil {
		content = unpacked
	}
	return bufio.NewReaderSize(interruptible{ctx.Err, transform.NewReader(content, unicode.BOMOverride(transform.Nop))}, 64<<10)
}

type interruptible struct {
	interruption func() error
	reader       io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.interruption(); err != nil {
		return 0, err
	}
	return r.reader.Read(p)
}

// byFile groups results by their path without the root.
func byFile(results []result, root string) map[string][]result {
	clean := func(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }
	files := map[string][]result{}
	for _, r := range results {
		name := strings.TrimPrefix(clean(r.path), clean(root)+"/")
		files[name] = append(files[name], r)
	}
	return files
}

// gatherCode reads each file once, and writes to w what is to be inserted. here is where in the tree the tool may have run.
func gatherCode(ctx context.Context, w io.Writer, tree source.WorkTree, here string, files map[string][]result) ([]addition, error) {
	var additions []addition
	var written int64
	out := bufio.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		lines := linesOfReported(tree, here, name)
		if !describes(files[name], lines) {
			continue
		}
		// Another finding on a secret's line would show it too.
		for _, r := range files[name] {
			if r.isSecret {
				clear(lines[r.line-1 : min(r.endLine, len(lines))])
			}
		}
		for _, r := range files[name] {
			code := codeOf(lines[r.line-1 : min(r.endLine, len(lines))])
			if code == "" || written > maxTotalCodeBytes {
				continue
			}
			value, err := json.Marshal(apitype.AddedCode{Path: name, Lines: code}, jsontext.AllowInvalidUTF8(true))
			if err != nil {
				return nil, err
			}
			size, err := out.WriteString(`,"` + apitype.AddedCodeKey + `":` + string(value))
			if err != nil {
				return nil, err
			}
			additions, written = append(additions, addition{r.end, written, int64(size)}), written+int64(size)
		}
	}
	slices.SortFunc(additions, func(a, b addition) int { return int(a.at - b.at) })
	return additions, out.Flush()
}

// linesOfReported reads the file that a report names. The tool may have run here or at the top of
// the tree, so a name that fits both is left alone.
func linesOfReported(tree source.WorkTree, here, name string) [][]byte {
	if local := path.Join(here, name); local != name && !path.IsAbs(name) && tree.Has(local) {
		if tree.Has(name) {
			return nil
		}
		name = local
	}
	content, err := tree.Read(name, maxSourceFileBytes)
	if err != nil || bytes.IndexByte(content, 0) >= 0 {
		return nil
	}
	return bytes.Split(bytes.TrimPrefix(content, []byte("\ufeff")), []byte("\n"))
}

// describes reports whether every result fits in the file. One that does not shows the file to be another version.
func describes(results []result, lines [][]byte) bool {
	return !slices.ContainsFunc(results, func(r result) bool {
		if r.line > len(lines) || r.endLine > len(lines)+1 {
			return true
		}
		// Some tools count a tab as several columns.
		line := lines[r.line-1]
		return r.column > len(line)+1 && bytes.IndexByte(line, '\t') < 0
	})
}

// codeOf joins lines. It is empty if they are blank or too long, or if one of them was withheld.
func codeOf(lines [][]byte) string {
	var code strings.Builder
	for _, line := range lines {
		if line == nil || code.Len()+len(line) > maxCodeBytes {
			return ""
		}
		code.Write(bytes.TrimSuffix(line, []byte("\r")))
		code.WriteByte('\n')
	}
	return strings.TrimRight(code.String(), " \t\n")
}

// insert copies the report, byte for byte, with the additions.
func insert(w io.Writer, report io.Reader, code io.ReaderAt, additions []addition) error {
	var copied int64
	buffer := make([]byte, 64<<10)
	for _, a := range additions {
		piece := io.MultiReader(io.LimitReader(report, a.at-copied), io.NewSectionReader(code, a.from, a.size))
		// Hiding WriteTo keeps the copy on the shared buffer.
		size, err := io.CopyBuffer(w, struct{ io.Reader }{piece}, buffer)
		if err != nil {
			return err
		}
		if size != a.at-copied+a.size {
			return errors.New("the report changed while it was read")
		}
		copied = a.at
	}
	return copyAll(w, report)
}
