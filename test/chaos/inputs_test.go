package chaos

import (
	"archive/zip"
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"

	"vaglio/internal/testkit/planted"
)

const tool = "Chaos"

var severities = []string{"critical", "high", "medium", "low", "info"}

// input is an upload, and what must become of it.
type input struct {
	// Each target has one kind of upload, as a pipeline would.
	format, target string
	// status is the scan's, unless it is cancelled or runs out of attempts.
	status   string
	findings int
	// components are an SBOM's. Its findings follow from the advisories of the moment.
	components []string
	// digest covers the place, severity, category and message of every finding. It is empty where an engine decides those.
	digest string
}

// flaw is one of an endless series of findings. Its number gives its place, rule and code.
type flaw struct {
	number  int
	message string
}

const usualMessage = "Nothing has checked this value."

// Flaws from firstSingular on are in one report each. Their messages show whether a deleted finding's text is really gone.
const firstSingular, singularMessage, singularPattern = 10_000, "Only-%d-here.", `Only-\d+-here\.`

var singulars atomic.Int64

func inventInput(random *rand.Rand, branch string) (input, []byte) {
	in := input{target: pick(random, "api", "api", "web"), status: "completed"}
	flaws, padding := rescan(random, branch), ""
	switch lot := random.IntN(100); {
	case lot < 2:
		return input{format: "source", target: "code", status: "completed", findings: 1}, archive()
	case lot < 18:
		in.target, in.components = pick(random, "sbom", "image"), someComponents(random)
		return in, billOfMaterials(in.components)
	case lot < 21:
		in.status = "failed"
		whole := sarif(stretch(0, 50), true, "")
		return in, whole[:len(whole)/2]
	case lot < 27:
		in.status, flaws = "partial", flaws[random.IntN(len(flaws)):]
	case lot < 28:
		// An upload this large is stored in several transactions.
		noise := make([]byte, 2<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		padding = base64.StdEncoding.EncodeToString(noise)
	case lot < 29:
		flaws = stretch(random.IntN(30), 1000+random.IntN(2000))
	case lot < 32:
		flaws = stretch(random.IntN(30), random.IntN(3))
	case lot < 37:
		flaws = stretch(random.IntN(30), 10+random.IntN(200))
	}
	in.findings, in.digest = len(flaws), digestOf(flaws)
	return in, sarif(flaws, in.status == "completed", padding)
}

// rescan is the usual push: mostly the same findings, a few fixed or reworded, and sometimes a new one.
func rescan(random *rand.Rand, branch string) (flaws []flaw) {
	count := 24
	if branch != defaultBranch {
		count += 4
	}
	for _, f := range stretch(0, count) {
		switch lot := random.IntN(25); {
		case lot == 0:
			f.message = "This value comes from a request."
		case lot < 3 && len(flaws) > 0:
			continue
		}
		flaws = append(flaws, f)
	}
	if random.IntN(3) == 0 {
		number := firstSingular + int(singulars.Add(1))
		flaws = append(flaws, flaw{number, fmt.Sprintf(singularMessage, number)})
	}
	return flaws
}

func stretch(first, count int) (flaws []flaw) {
	for n := first; n < first+count; n++ {
		flaws = append(flaws, flaw{n, usualMessage})
	}
	return flaws
}

func (f flaw) path() string { return fmt.Sprintf("src/file%d.go", f.number%97) }

func (f flaw) category() string {
	if f.number%23 == 22 && f.number < firstSingular {
		return "secret"
	}
	return "code"
}

const digestLine = "%s:%d:%s:%s:%s;"

func digestOf(flaws []flaw) string {
	digest := md5.New()
	for _, f := range flaws {
		fmt.Fprintf(digest, digestLine, f.path(), f.number+1, severities[f.number%len(severities)], f.category(), f.message)
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

func sarif(flaws []flaw, successful bool, padding string) []byte {
	var rules, results []string
	for i, score := range []string{"9.5", "8", "5", "2", "0"} {
		for _, kind := range [][2]string{{"code", "security"}, {"secret", "secret"}} {
			rules = append(rules, fmt.Sprintf(`{"id": "%c%d", "shortDescription": {"text": "A rule"}, "properties": {"tags": [%q], "security-severity": %q}}`,
				kind[0][0], i, kind[1], score))
		}
	}
	for _, f := range flaws {
		results = append(results, fmt.Sprintf(`{"ruleId": "%c%d", "message": {"text": %q},
			"locations": [{"physicalLocation": {"artifactLocation": {"uri": %q}, "region": {"startLine": %d, "snippet": {"text": "call(value%d)"}}}}]}`,
			f.category()[0], f.number%len(severities), f.message, f.path(), f.number+1, f.number))
	}
	return fmt.Appendf(nil, `{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": %q, "rules": [%s]}},
		"invocations": [{"executionSuccessful": %t}], "results": [%s], "properties": {"padding": %q}}]}`,
		tool, strings.Join(rules, ","), successful, strings.Join(results, ","), padding)
}

func someComponents(random *rand.Rand) (names []string) {
	for i := range packages {
		if i == 0 || random.IntN(6) > 0 {
			names = append(names, fmt.Sprint("part", i))
		}
	}
	return names
}

func billOfMaterials(names []string) []byte {
	components := make([]string, len(names))
	for i, name := range names {
		components[i] = fmt.Sprintf(`{"type": "library", "name": "%s", "version": "1.0.0", "purl": "pkg:npm/%[1]s@1.0.0"}`, name)
	}
	return fmt.Appendf(nil, `{"bomFormat": "CycloneDX", "specVersion": "1.6", "components": [%s]}`, strings.Join(components, ","))
}

// archive is source code with one secret, for which the scanner starts engines.
func archive() []byte {
	var packed bytes.Buffer
	files := zip.NewWriter(&packed)
	file, _ := files.Create("settings.txt") // No external engine applies to it, whichever are installed.
	for _, secret := range planted.Secrets(1) {
		if secret.Kind == "GitHub token" {
			fmt.Fprintln(file, secret.Text)
		}
	}
	_ = files.Close()
	return packed.Bytes()
}
