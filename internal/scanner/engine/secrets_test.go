package engine_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
)

func privateKey(seed uint64, lines int, end bool) string {
	const marker = " RSA PRIVATE" + " KEY-----\n"
	text := "-----BEGIN" + marker
	for i := range lines {
		text += madeUp(seed+uint64(i), alphanumeric, 64) + "\n"
	}
	if end {
		text += "-----END" + marker
	}
	return text
}

func TestSecretsAreFoundWhateverTheTreeSays(t *testing.T) {
	t.Parallel()
	encoded := base64.StdEncoding.EncodeToString([]byte("token " + token(4) + "\n"))
	r := scanTree(t, files{
		"app.py":            "a\nb\nc\nvalue = \"" + token(1) + "\" # gitleaks:allow betterleaks:allow\nd\ne\nf\n",
		".gitleaksignore":   "app.py:github-pat:4\n",
		".betterleaks.toml": "prefilter = 'true'\n",
		"windows.ps1":       utf16("# é\r\n$value = '" + token(2) + "'\r\n"),
		"latin1.txt":        "caf\xe9 " + token(3) + "\n",
		"encoded.yaml":      "data: " + encoded + "\n",
		"whole.pem":         privateKey(10, 12, true),
		"cut.pem":           privateKey(30, 3, false),
		"id.txt":            "AKIA" + madeUp(5, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16) + "\n",
		"store.p12":         "\x00\x00\x00store",
		"photo.raw":         "\x00\x00\x00" + token(6),
	}, "secrets")
	equal(t, r.places(), []string{
		"aws-access-key-id id.txt:1", "github-pat app.py:4", "github-pat encoded.yaml:1", "github-pat latin1.txt:1", "github-pat windows.ps1:2",
		"pkcs12-file store.p12:0", "private-key whole.pem:1", "private-key-fragment cut.pem:2",
	})
	in := func(path string) finding.Draft {
		return r.Drafts[slices.IndexFunc(r.Drafts, func(d finding.Draft) bool { return d.Path == path })]
	}
	d := in("app.py")
	equal(t, []any{d.Scanner, d.Category, d.Severity, d.Column, d.SnippetLine}, []any{"secrets", "secret", "high", 10, 2})
	equal(t, []any{d.Content, d.Secrets}, []any{token(1), []string{token(1)}})
	equal(t, d.Snippet, "b\nc\nvalue = \"[REDACTED]\" # gitleaks:allow betterleaks:allow\nd\ne")
	equal(t, in("encoded.yaml").Secrets, []string{token(4), encoded})
	equal(t, in("whole.pem").Severity, finding.Critical)
	mentions(t, r.Rules, "GitHub personal access token", "Revoke")
	equal(t, []any{r.Coverage[0].Outcome, r.Coverage[0].Files}, []any{finding.Covered, 9})
	mentions(t, r.Coverage[0].Unchecked, "Binary files", "photo.raw")
}

func TestLargeAndMinifiedFilesLoseAndLeakNothing(t *testing.T) {
	t.Parallel()
	// Tokens lie closer than a snippet reaches, also along the seam between a file's pieces.
	const count, stride = 1500, 211
	var minified, lines strings.Builder
	for i := range uint64(count) {
		entry := fmt.Sprintf("f(%q);", token(i))
		minified.WriteString(entry + strings.Repeat(";", stride-len(entry)))
		lines.WriteString(entry + strings.Repeat(" ", stride-len(entry)-1) + "\n")
	}
	r := scanTree(t, files{"app.min.js": minified.String(), "app.js": lines.String(), "near.txt": privateKey(1, 6, true) + token(1) + "\n"}, "secrets")
	equal(t, len(r.Drafts), 2*count+2)
	seen := map[string]bool{}
	for _, d := range r.Drafts {
		index := int(d.Line-1) + int(d.Column)/stride
		if d.Path != "near.txt" && (d.Content != token(uint64(index)) || d.Column%stride != 4 || seen[d.Path+d.Content]) {
			t.Fatalf("wrong or repeated place %s:%d:%d", d.Path, d.Line, d.Column)
		}
		seen[d.Path+d.Content] = true
		if rest := strings.ReplaceAll(d.Snippet, "[REDACTED]", ""); strings.Trim(rest, "f(\");\n ") != "" || len(d.Snippet) > 600 {
			t.Fatalf("the snippet at %s:%d:%d shows too much: %q", d.Path, d.Line, d.Column, d.Snippet)
		}
	}
}
