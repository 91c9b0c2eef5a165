package chaos

import (
	"archive/zip"
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"

	"vaglio/internal/testkit/planted"
)

const tool = "Chaos"

var severities = []string{"critical", "high", "medium", "low", "info"}

// input is an upload, and what must become of it.
type input struct {
	format string
	// status is the scan's, unless it is cancelled or runs out of attempts.
	status               string
	findings, components int
	// digest covers the place, severity and category of every finding. It is empty where an engine decides those.
	digest string
}

func inventInput(random *rand.Rand) (input, []byte) {
	first, count, padding := random.IntN(30), random.IntN(8), ""
	switch lot := random.IntN(100); {
	case lot < 2:
		return input{format: "source", status: "completed", findings: 1}, archive()
	case lot < 6:
		// There is no advisory data to match the components against.
		return input{status: "partial", components: count + 1}, billOfMaterials(count + 1)
	case lot < 10:
		whole := sarif(first, 200, true, "")
		return input{status: "failed"}, whole[:len(whole)/2]
	case lot < 14:
		return input{status: "partial", findings: count, digest: digestOf(first, count)}, sarif(first, count, false, "")
	case lot < 17:
		// An upload this large is stored in several transactions.
		noise := make([]byte, 2<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		padding = base64.StdEncoding.EncodeToString(noise)
	case lot < 27:
		count = 1000 + random.IntN(3000)
	case lot < 60:
		count = 10 + random.IntN(200)
	}
	return input{status: "completed", findings: count, digest: digestOf(first, count)}, sarif(first, count, true, padding)
}

// nth describes one of an endless series of findings. Reports hold stretches of it, so some findings are new and some not.
func nth(n int) (path, severity, category string) {
	category = "code"
	if n%23 == 22 {
		category = "secret"
	}
	return fmt.Sprintf("src/file%d.go", n%97), severities[n%len(severities)], category
}

func digestOf(first, count int) string {
	digest := md5.New()
	for n := first; n < first+count; n++ {
		path, severity, category := nth(n)
		fmt.Fprintf(digest, "%s:%d:%s:%s;", path, n+1, severity, category)
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

func sarif(first, count int, successful bool, padding string) []byte {
	var rules, results []string
	for i, score := range []string{"9.5", "8", "5", "2", "0"} {
		for _, kind := range [][2]string{{"code", "security"}, {"secret", "secret"}} {
			rules = append(rules, fmt.Sprintf(`{"id": "%c%d", "shortDescription": {"text": "A rule"}, "properties": {"tags": [%q], "security-severity": %q}}`,
				kind[0][0], i, kind[1], score))
		}
	}
	for n := first; n < first+count; n++ {
		path, _, category := nth(n)
		results = append(results, fmt.Sprintf(`{"ruleId": "%c%d", "message": {"text": "Call %d is given a value that nothing has checked on its way here."},
			"locations": [{"physicalLocation": {"artifactLocation": {"uri": %q}, "region": {"startLine": %d, "snippet": {"text": "call(value%d)"}}}}]}`,
			category[0], n%len(severities), n, path, n+1, n))
	}
	return fmt.Appendf(nil, `{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": %q, "rules": [%s]}},
		"invocations": [{"executionSuccessful": %t}], "results": [%s], "properties": {"padding": %q}}]}`,
		tool, strings.Join(rules, ","), successful, strings.Join(results, ","), padding)
}

func billOfMaterials(count int) []byte {
	components := make([]string, count)
	for i := range components {
		components[i] = fmt.Sprintf(`{"type": "library", "name": "part%d", "version": "1.0.0", "purl": "pkg:npm/part%[1]d@1.0.0"}`, i)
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
