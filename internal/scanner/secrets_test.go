package scanner_test

import (
	"fmt"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/testkit/planted"
)

func banditReport(path string, passwords ...string) []byte {
	var results []string
	for i, password := range passwords {
		results = append(results, fmt.Sprintf(`{"test_id": "B105", "issue_severity": "LOW", "filename": %q, "line_number": %d,
			"issue_text": "Possible hardcoded password: '%s'", "code": "%[2]d password = '%[3]s'\n"}`, path, i+1, password))
	}
	return []byte(`{"results": [` + strings.Join(results, ",") + `]}`)
}

func TestEveryScannerGivesOneValueTheSameSecretID(t *testing.T) {
	value := planted.Secrets(1)[2].Value
	reports := func(value string) [][]byte {
		return [][]byte{
			banditReport("a.py", value),
			fmt.Appendf(nil, `[{"RuleID": "key", "Description": "A key", "File": "b", "StartLine": 1, "Secret": %q}]`, value),
			fmt.Appendf(nil, `{"DetectorName": "URI", "Raw": "https://bot:%s@git.test", "SourceMetadata": {"Data": {"Filesystem": {"file": "c"}}}}`, value),
			fmt.Appendf(nil, `{"Issues": [{"rule_id": "G101", "file": "d.go", "line": "1", "code": "1: user, token := \"bot\", \"%s\""}], "Stats": {}}`, value),
		}
	}
	w := newWorker(t, nil)
	idOf := func(run, value string) string {
		found := w.read(w.seal(run, reports(value)...)).findings
		for _, f := range found {
			if m := f.Metadata; len(found) != 4 || m.SecretID == "" || m.SecretID != found[0].Metadata.SecretID || m.SecretLook != "random_medium" {
				t.Fatalf("%s differs among %+v", f.Scanner, found)
			}
		}
		return found[0].Metadata.SecretID
	}
	first, again, otherValue := idOf("first", value), idOf("again", value), idOf("other", value+"x")
	w.request.FingerprintKey = []byte("another project's")
	if otherKey := idOf("key", value); first != again || first == otherValue || first == otherKey {
		t.Errorf("got %q, then %q, for another value %q and under another key %q", first, again, otherValue, otherKey)
	}
}

func TestAMaskedSecretHasNoID(t *testing.T) {
	w := newWorker(t, nil)
	found := w.read(w.seal("run", []byte(`[{"RuleID": "key", "Description": "A key", "File": "a", "Secret": "ghp_12...", "Commit": "abc123"}]`))).findings
	if m := found[0].Metadata; m.SecretID != "" || m.SecretLook != "" || found[0].Severity != finding.High {
		t.Errorf("got %+v", found)
	}
}

func TestAToolsGuessIsJudgedByItsValue(t *testing.T) {
	strong := planted.Secrets(1)[2].Value[4:22]
	other := []byte(`{"results": [{"test_id": "B101", "filename": "z.py", "issue_text": "Fails with a wrong word, with swordfish and with ` + strong + `"}]}`)
	w := newWorker(t, nil)
	got := map[string]string{}
	reports := [][]byte{banditReport("tests/test_login.py", "wrong", "", "swordfish", strong), banditReport("site/settings.py", "Harbour-1987!"), other}
	for _, f := range w.read(w.seal("run", reports...)).findings {
		got[fmt.Sprint(f.Path, ":", f.Line)] = fmt.Sprint(f.Severity, " ", f.Metadata.SecretReason)
		if want := "Fails with a wrong word, with [REDACTED] and with [REDACTED]"; f.Rule == "B101" && f.Message != want {
			t.Errorf("another finding says %q", f.Message)
		}
	}
	for place, want := range map[string]string{
		"tests/test_login.py:1": "info not_a_secret", "tests/test_login.py:2": "info not_a_secret", "tests/test_login.py:3": "info not_a_secret",
		"tests/test_login.py:4": "low random_value", "site/settings.py:1": "low chosen_password",
	} {
		if got[place] != want {
			t.Errorf("%s is %q, want %q", place, got[place], want)
		}
	}
}
