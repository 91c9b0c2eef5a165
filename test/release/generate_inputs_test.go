package release

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/big"
	"mime/multipart"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/osvtest"
)

// report returns SARIF with a high finding for each rule, in a file of its own.
func report(rules ...string) []byte { return apptest.SARIF(findingsOf(rules...)...) }

func findingsOf(rules ...string) (findings []apptest.Finding) {
	for _, rule := range rules {
		findings = append(findings, apptest.Finding{
			Rule: rule, Level: "error", Path: "web/" + rule + ".go", Line: 10 + len(rule), Help: "Read **this** about " + rule + ".",
			Message: "A query is built in " + rule + ".", Snippet: fmt.Sprintf("run(%q + input)", rule),
		})
	}
	return findings
}

// shopReport has the findings that every scan of the shop has, and those of the further rules.
func shopReport(further ...string) []byte {
	findings := findingsOf(append(further,
		"needs-review", "exempt", "accepted", "ignored", "false-positive", "claimed-fixed", "expired", "withdrawn",
		"restored-by-undo", "original-undone", "original-deleted", "reopened-on-release", "deleted")...)
	return apptest.SARIF(append(findings,
		apptest.Finding{Rule: "undecided", Score: 9.5, Path: "db/größe.go", Line: 7, Message: "=1+1 <b>日本語</b>", Snippet: "exec(input)"},
		apptest.Finding{Rule: "twin", Path: "db/twins.go", Line: 3, Snippet: "ignore(err)"},
		apptest.Finding{Rule: "twin", Path: "db/twins.go", Line: 9, Snippet: "ignore(err)"},
		apptest.Finding{Rule: "silenced", Level: "note", Path: "db/old.go", Snippet: "weak(hash)", Suppressed: true},
	)...)
}

func partialReport(t *testing.T) []byte {
	var log object
	check(t, json.Unmarshal(report("only-in-partial"), &log))
	log["runs"].([]any)[0].(object)["invocations"] = []object{{"executionSuccessful": false}}
	return encode(t, log)
}

func encode(t *testing.T, value any) []byte {
	data, err := json.Marshal(value)
	check(t, err)
	return data
}

// imageReport returns Trivy's report on an image, with a package for each vulnerability.
func imageReport(t *testing.T, image string, ids ...string) []byte {
	image = "registry.test/" + image
	var vulnerabilities []object
	for _, id := range ids {
		vulnerabilities = append(vulnerabilities, object{
			"VulnerabilityID": id, "PkgName": "lib" + id[len(id)-4:], "InstalledVersion": "1.0-r0", "FixedVersion": "1.1-r0", "Title": "An invented flaw", "Severity": "HIGH",
		})
	}
	return encode(t, object{
		"SchemaVersion": 2, "ArtifactName": image, "ArtifactType": "container_image", "Metadata": object{"RepoTags": []string{image}},
		"Results": []object{{"Target": image + " (alpine 3.21.1)", "Class": "os-pkgs", "Type": "alpine", "Vulnerabilities": vulnerabilities}},
	})
}

func sampleReport(t *testing.T, format string) []byte {
	data, err := os.ReadFile(filepath.Join("..", "..", "internal", "scanner", "report", "testdata", format+".json"))
	check(t, err)
	return data
}

const boundary = "one-report-per-part"

func everyFormat(t *testing.T) []byte {
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	check(t, parts.SetBoundary(boundary))
	for _, format := range []string{"bandit", "bearer", "gitleaks", "gosec", "grype", "osv-scanner", "sarif", "semgrep", "trivy", "trufflehog"} {
		part, err := parts.CreateFormFile("file", format+".json")
		check(t, err)
		_, err = part.Write(sampleReport(t, format))
		check(t, err)
	}
	check(t, parts.Close())
	return body.Bytes()
}

var advisories = []osvtest.Advisory{
	{ID: "TEST-2026-0001", Ecosystem: "npm", Package: "finch-date", Fixed: "1.2.0", Vector: osvtest.Critical, Aliases: []string{"CVE-2099-3001"}, CWE: []string{"CWE-94"}, Summary: "Runs its input", Details: "Text *about* the flaw."},
	{ID: "TEST-2026-0002", Ecosystem: "npm", Package: "finch-core", LastAffected: "2.0.0", Summary: "Has no rating"},
	{ID: "TEST-2026-0003", Ecosystem: "npm", Package: "finch-core", Fixed: "2.0.1", Vector: osvtest.Medium, Summary: "Found later"},
	{ID: "TEST-2026-0004", Ecosystem: "PyPI", Package: "wren", Fixed: "3.0", Severity: "LOW", Summary: "Used by no project"},
}

func libraryArchive(t *testing.T) []byte {
	root := object{"name": "library", "version": "1.0.0", "dependencies": object{"finch-date": "^1.0.0"}}
	lock := object{"name": "library", "version": "1.0.0", "lockfileVersion": 3, "packages": object{
		"":                        root,
		"node_modules/finch-date": object{"version": "1.1.0", "license": "MIT", "dependencies": object{"finch-core": "^2.0.0"}},
		"node_modules/finch-core": object{"version": "2.0.0", "license": "ISC"},
	}}
	return osvtest.RawZip(t,
		osvtest.Entry{Name: "package.json", Content: encode(t, root)},
		osvtest.Entry{Name: "package-lock.json", Content: encode(t, lock)},
		osvtest.Entry{Name: "src/deploy.js", Content: codeWithToken("Zk3Qm8Vt1Lx9Rb4Nc7Hd2Wf6Yp5Js0")},
		osvtest.Entry{Name: "vendor/excluded.js", Content: codeWithToken("Tg7Ue2Kw5Ba8Xn1Mq4Cv9Dz3Fr6Hy0")},
	)
}

// siteFolder returns a folder for a worker to adopt as the project "site".
func (g *generator) siteFolder() string {
	folder := filepath.Join(g.t.TempDir(), "site")
	check(g.t, os.Mkdir(folder, 0o700))
	check(g.t, os.WriteFile(filepath.Join(folder, "publish.js"), codeWithToken("Pb5Ls8Gj2Ow4Ei7Au1Nk9Rx3Vc6Qm0"), 0o600))
	return folder
}

// codeWithToken builds a made-up GitHub token from 30 characters, followed by their checksum in base 62.
func codeWithToken(random string) []byte {
	checksum := big.NewInt(int64(crc32.ChecksumIEEE([]byte(random)))).Text(62)
	// big.Int puts the small letters before the capitals, and GitHub after them.
	checksum = strings.Map(func(c rune) rune {
		if unicode.IsLower(c) {
			return unicode.ToUpper(c)
		}
		return unicode.ToLower(c)
	}, fmt.Sprintf("%06s", checksum))
	return fmt.Appendf(nil, "const forge = connect(%q);\n", "ghp"+"_"+random+checksum)
}
