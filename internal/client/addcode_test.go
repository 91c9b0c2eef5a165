package client

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/scanner/source"
)

func semgrepEntry(rule, path string, line, column int) string {
	return fmt.Sprintf(`{"check_id":%q,"path":%q,"start":{"line":%d,"col":%d},"end":{"line":%[3]d},"extra":{"lines":"requires login"}}`, rule, path, line, column)
}

func semgrepReport(entries ...string) string {
	return `{"results": [` + strings.Join(entries, ",\n") + `], "errors": []}`
}

func sarifReport(uri, runKeys string) string {
	return fmt.Sprintf(`{"runs":[{"results":[{"ruleIndex":0,"locations":[{"physicalLocation":{"artifactLocation":{"uri":%q},"region":{"startLine":1,"endLine":2}}}]}],%s}]}`, uri, runKeys)
}

func TestCodeIsAddedOnlyFromTheWorkTreeAndNeverForSecrets(t *testing.T) {
	parent, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	top := parent + "/shop"
	shell(t, parent, `mkdir -p outside shop/src; echo outside > outside/a; cd shop; git init -q
		printf 'first()\r\nsecond()\r\n' > 'src/a b.py'; echo private > .env; echo .env > .gitignore
		ln -s ../outside/a link; ln -s ../outside folder; ln -s .env inner; git add .; git commit -qm files`)
	t.Chdir(top)
	checkout, err := source.Inspect(t.Context(), top)
	if err != nil {
		t.Fatal(err)
	}
	const file, tool = "src/a b.py", `"tool":{"driver":{"name":"lint","rules":[{"id":"r"}]}}`
	added := regexp.MustCompile(`,"vaglioCode":\{"path":"src/a b.py","lines":"([^"]*)"\}`)
	expect := func(commit, report, want string) {
		t.Helper()
		path := filepath.Join(parent, "report.json")
		if err := os.WriteFile(path, []byte(report), 0o600); err != nil {
			t.Fatal(err)
		}
		input, err := OpenReport(path)
		if err != nil {
			t.Fatal(err)
		}
		defer input.Close()
		completed, count, err := Surroundings{Checkout: checkout, Commit: commit}.AddCode(t.Context(), input, top)
		if err != nil {
			t.Fatal(err)
		}
		defer completed.Close()
		sent, _ := io.ReadAll(completed.text(t.Context()))
		var got []string
		for _, match := range added.FindAllSubmatch(sent, -1) {
			got = append(got, string(match[1]))
		}
		if strings.Join(got, "|") != want || count != len(got) || string(added.ReplaceAll(sent, nil)) != report || count > 0 && !jsontext.Value(sent).IsValid() {
			t.Errorf("%s\nbecame %s\nand should have gained %q", report, sent, want)
		}
	}
	both := semgrepReport(semgrepEntry("r", file, 2, 1), semgrepEntry("r", top+"/"+file, 1, 1))
	expect("", both, "second()|first()")
	expect("", strings.NewReplacer(`"line":2`, `"line":"2"`, `"line":1`, `"line":1.0`).Replace(both), "second()|first()")
	expect(checkout.Commit[:8], both, "second()|first()")
	expect("", sarifReport("file://"+top+"/src/a%20b.py", tool), `first()\nsecond()`)

	for _, path := range []string{"../outside/a", parent + "/outside/a", "link", "folder/a", "inner", ".env", ".git/HEAD", "src/../.git/HEAD", "src", "absent"} {
		expect("", semgrepReport(semgrepEntry("r", path, 1, 1)), "")
	}

	expect("", semgrepReport(semgrepEntry("generic.secrets.key", file, 1, 1), semgrepEntry("r", file, 1, 1), semgrepEntry("r", file, 2, 1)), "second()")
	expect("", sarifReport(file, strings.Replace(tool, "lint", "Gitleaks", 1)), "")
	expect("", sarifReport(file, strings.Replace(tool, `"r"`, `"r","properties":{"tags":["external/cwe/cwe-798"]}`, 1)), "")

	// The report describes other code.
	expect("0123abc", both, "")
	expect("", sarifReport(file, tool+`,"versionControlProvenance":[{"revisionId":"0123abc"}]`), "")
	expect("", semgrepReport(semgrepEntry("r", file, 1, 1), semgrepEntry("r", file, 9, 1)), "")
	expect("", semgrepReport(semgrepEntry("r", file, 1, 40)), "")
	expect("", both[:len(both)-5], "")
}
