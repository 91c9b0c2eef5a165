package synthetic

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var weaknesses = [...]struct {
	name string
	cwe  int
}{
	{"sql-injection", 89}, {"xss", 79}, {"path-traversal", 22}, {"ssrf", 918}, {"weak-hash", 328},
	{"open-redirect", 601}, {"command-injection", 78}, {"log-injection", 117}, {"unsafe-deserialization", 502}, {"xxe", 611},
}

func writeSARIF(g *generator) {
	rules := make([]string, 200)
	if g.shape == ManyRules {
		rules = make([]string, max(200, g.count/5))
	}
	tag := "security"
	if g.shape == ManySecrets {
		tag = "secret"
	}
	g.put(`{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [{"tool": ` +
		`{"driver": {"name": "BenchScan", "version": "1.0.0", "rules": [`)
	g.list(len(rules), ", ", func(i int) {
		weakness := weaknesses[i%len(weaknesses)]
		rules[i] = fmt.Sprintf("go/%s-%03d", weakness.name, i)
		g.put(`{"id": "%s", "shortDescription": {"text": "%s"}, "fullDescription": {"text": "%s"}, "help": {"text": "%s"}, `+
			`"defaultConfiguration": {"level": "%s"}, "properties": {"tags": ["%s", "external/cwe/cwe-%d"], "security-severity": "%s"}}`,
			rules[i], g.sentence(fmt.Sprintf("Possible %s %d in", weakness.name, i), 60),
			g.sentence("Untrusted data reaches a sensitive call through", 250), g.sentence("Validate or encode the", 200),
			gradeOf(i).level, tag, weakness.cwe, gradeOf(i).score)
	})
	g.put(`]}}, "results": [`)
	g.list(g.count, ", ", func(i int) {
		rule, line := g.random.IntN(len(rules)/4)*4+i%4, g.line()
		message, snippet := g.texts(g.name(i))
		g.put(`{"ruleId": "%s", "ruleIndex": %d, "level": "%s", "message": {"text": "%s"}, "locations": [{"physicalLocation": `+
			`{"artifactLocation": {"uri": "%s"}, "region": {"startLine": %d, "endLine": %d, "startColumn": 2, "endColumn": 40, "snippet": {"text": %s}}}}]}`,
			rules[rule], rule, gradeOf(i).level, message, g.file(), line, line+2, quote(snippet))
	})
	g.put("]}]}\n")
}

func (g *generator) texts(name string) (message, snippet string) {
	switch g.shape {
	case ManySecrets:
		token := g.token()
		return g.sentence("The value "+token+" is written in", 150), "\t" + name + ` := "` + token + "\"\n\tclient := connect(" + name + ")\n\tdefer client.Close()"
	case RealSource:
		at := g.random.IntN(len(g.source) - 2)
		// The comment keeps two draws of the same lines apart.
		return g.message(name), strings.Join(g.source[at:at+3], "\n") + " // " + name
	default:
		return g.message(name), g.code(name)
	}
}

// goSource returns the lines of some of the standard library.
func goSource() ([]string, error) {
	root, err := exec.CommandContext(context.Background(), "go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("find the Go source: %w", err)
	}
	var lines []string
	for _, folder := range [...]string{"net/*", "crypto/tls", "crypto/x509", "database/sql", "encoding/*", "go/*", "os"} {
		files, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(root)), "src", folder, "*.go"))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if strings.HasSuffix(file, "_test.go") {
				continue
			}
			text, err := os.ReadFile(file)
			if err != nil {
				return nil, err
			}
			lines = append(lines, strings.Split(string(text), "\n")...)
		}
	}
	if len(lines) < 3 {
		return nil, errors.New("the Go toolchain has no source under GOROOT")
	}
	return lines, nil
}
