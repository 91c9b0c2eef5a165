package scanner_test

import (
	"strings"
	"testing"
)

func TestALineHashIsPublishedOnlyUnderTheProjectsKey(t *testing.T) {
	const codeQL = `{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"CodeQL"}},"results":[
		{"ruleId":"r","message":{"text":"m"},"partialFingerprints":{"primaryLocationLineHash":"9cbc869fbfffeb60:1"}}]}]}`
	w := newWorker(t, nil)
	hashIn := func(run, text string) string { return w.read(w.seal(run, []byte(text))).findings[0].Metadata.LineHash }
	first, again, otherCode := hashIn("first", codeQL), hashIn("again", codeQL), hashIn("other", strings.Replace(codeQL, "9cbc", "1111", 1))
	w.request.FingerprintKey = []byte("another project's")
	if otherKey := hashIn("key", codeQL); first == "" || first != again || first == otherCode || first == otherKey {
		t.Errorf("got %q, then %q, for other code %q and under another key %q", first, again, otherCode, otherKey)
	}
}

func TestAMaskedSecretIsMarked(t *testing.T) {
	w := newWorker(t, nil)
	found := w.read(w.seal("run", []byte(`[
		{"RuleID": "key", "Description": "A key", "File": "a", "StartLine": 1, "Match": "k REDACTED", "Secret": "REDACTED"},
		{"RuleID": "key", "Description": "A key", "File": "b", "StartLine": 1, "Match": "k invented-one", "Secret": "invented-one"}]`))).findings
	if !found[0].Metadata.Masked || found[1].Metadata.Masked {
		t.Errorf("got %+v", found)
	}
}

func TestEveryRowFromAnUploadedSBOMHasItsTarget(t *testing.T) {
	w := newWorker(t, nil)
	const bom = `{"bomFormat":"CycloneDX","specVersion":"1.6","metadata":{"component":{"type":"container","name":"team/api:4"}},
		"components":[{"type":"library","name":"a","version":"1.0.0","purl":"pkg:npm/a@1.0.0"}]}`
	rows := w.read(w.seal("run", []byte(bom))).Manifest.Coverage
	if len(rows) != 2 || rows[0].Target != "team/api" || rows[1].Target != "team/api" {
		t.Errorf("got %+v", rows)
	}
}
