// Package synthetic writes invented reports of any size, for benchmarks and tests.
package synthetic

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Shape is the kind of content in a SARIF report. Other formats have only Plain.
type Shape string

// The shapes.
const (
	// Plain has 200 rules, 2,000 files, 150-byte messages, three-line snippets and no secrets.
	// Findings take the scores 9.1, 7.5, 5.3 and 3.1 in turn.
	Plain Shape = "plain"
	// LongMessages has messages of 4,000 bytes.
	LongMessages Shape = "long-messages"
	// ManyRules has a rule for every five findings, and at least 200.
	ManyRules Shape = "many-rules"
	// ManySecrets has a different made-up token in the message and snippet of every finding.
	ManySecrets Shape = "many-secrets"
	// RealSource has snippets from the Go toolchain's source, so it needs the go command and varies with its version.
	RealSource Shape = "real-source"
)

// Shapes lists them all.
var Shapes = []Shape{Plain, LongMessages, ManyRules, ManySecrets, RealSource}

var writers = map[string]func(*generator){
	"sarif": writeSARIF, "trivy": writeTrivy, "grype": writeGrype, "semgrep": writeSemgrep,
	"gitleaks": writeGitleaks, "trufflehog": writeTruffleHog, "bearer": writeBearer, "osv-scanner": writeOSVScanner,
	"bandit": writeBandit, "gosec": writeGosec, "cyclonedx": writeCycloneDX, CycloneDXXML: writeCycloneDXXML,
	"spdx": writeSPDX, "gitlab": writeGitLab, "snyk": writeSnyk, "npm-audit": writeNPMAudit, "dependency-check": writeDependencyCheck,
	"zap": writeZAP, "checkov": writeCheckov, "govulncheck": writeGovulncheck,
}

// Write writes a report with count distinct findings, or components for an SBOM. The same
// arguments give the same bytes. An empty shape is Plain.
func Write(w io.Writer, format string, count int, seed uint64, shape Shape) (err error) {
	write := writers[format]
	if write == nil {
		return fmt.Errorf("no synthetic report has the format %q", format)
	}
	if shape != "" && shape != Plain && (format != "sarif" || !slices.Contains(Shapes, shape)) {
		return fmt.Errorf("no synthetic %s report has the shape %q", format, shape)
	}
	g := &generator{
		out: bufio.NewWriterSize(w, 64<<10), count: count, seed: seed, shape: shape,
		random: rand.New(rand.NewPCG(seed, 0)),
	}
	if shape == RealSource {
		if g.source, err = goSource(); err != nil {
			return err
		}
	}
	for i := range 2000 {
		g.files = append(g.files, fmt.Sprintf("src/%s/%s/%s_%d.go", g.word(), g.word(), g.word(), i))
	}
	write(g)
	return g.out.Flush()
}

type generator struct {
	out           *bufio.Writer
	random        *rand.Rand
	count         int
	seed          uint64
	shape         Shape
	files, source []string
	failed        bool
}

// put writes a JSON template. A bufio.Writer keeps its first error for Flush.
func (g *generator) put(template string, args ...any) {
	_, err := fmt.Fprintf(g.out, template, args...)
	g.failed = err != nil
}

// list writes count entries with a separator between them.
func (g *generator) list(count int, separator string, entry func(i int)) {
	for i := 0; i < count && !g.failed; i++ {
		if i > 0 {
			g.put("%s", separator)
		}
		entry(i)
	}
}

func quote(text string) []byte {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+16), text) // It replaces the invalid UTF-8 that it reports.
	return quoted
}

var vocabulary = [...]string{
	"user", "input", "request", "query", "path", "token", "session", "buffer", "header", "cookie",
	"value", "handler", "config", "parser", "stream", "socket", "record", "account", "upload", "template",
}

func (g *generator) word() string { return vocabulary[g.random.IntN(len(vocabulary))] }
func (g *generator) file() string { return g.files[g.random.IntN(len(g.files))] }
func (g *generator) line() int    { return 1 + g.random.IntN(3000) }

// name is an identifier that no other entry or seed has.
func (g *generator) name(i int) string {
	return g.word() + strconv.FormatUint(g.seed, 10) + "_" + strconv.Itoa(i)
}

// sentence pads start with words to size bytes. It needs no escaping.
func (g *generator) sentence(start string, size int) string {
	text := append(make([]byte, 0, size+16), start...)
	for len(text) < size {
		text = append(append(text, ' '), g.word()...)
	}
	return strings.TrimSpace(string(text[:size-1])) + "."
}

func (g *generator) message(name string) string {
	size := 150
	if g.shape == LongMessages {
		size = 4000
	}
	return g.sentence("Untrusted value "+name+" flows without validation into", size)
}

func (g *generator) code(name string) string {
	return "\t" + name + ` := r.URL.Query().Get("` + g.word() + "\")\n" +
		"\tq := fmt.Sprintf(\"SELECT * FROM " + g.word() + " WHERE id = %s\", " + name + ")\n" +
		"\trows, err := db.QueryContext(ctx, q)"
}

// token is a made-up secret in the form of a GitHub token.
func (g *generator) token() string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	token := []byte("ghp_")
	for range 36 {
		token = append(token, letters[g.random.IntN(len(letters))])
	}
	return string(token)
}

// grade is one severity in the words of several formats.
type grade struct{ score, level, label string }

func gradeOf(i int) grade {
	return [...]grade{{"9.1", "error", "CRITICAL"}, {"7.5", "warning", "HIGH"}, {"5.3", "warning", "MEDIUM"}, {"3.1", "note", "LOW"}}[i%4]
}
