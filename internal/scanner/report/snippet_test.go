package report_test

import (
	"fmt"
	"testing"
)

func TestAddedCodeIsTakenOnlyForCodeInTheSameFile(t *testing.T) {
	for _, c := range []struct{ rule, path, want string }{
		{"shell", "a.py", "run(x)"}, {"shell", "other/a.py", ""}, {"hardcoded-password", "a.py", ""},
	} {
		added := fmt.Sprintf(`"vaglioCode":{"path":%q,"lines":"run(x)"}`, c.path)
		for _, text := range []string{
			fmt.Sprintf(`{"results":[{"check_id":%q,"path":"a.py","start":{"line":3},"extra":{"lines":"requires login"},%s}]}`, c.rule, added),
			sarif("Tool", "", fmt.Sprintf(`{"ruleId":%q,"locations":[{"physicalLocation":{"artifactLocation":{"uri":"a.py"},"region":{"startLine":3}}}],%s}`, c.rule, added)),
		} {
			if got := read(t, text).Drafts[0]; got.Snippet != c.want || c.want != "" && (got.Content != "" || got.SnippetLine != 3) {
				t.Errorf("%s gave %s", text, describe(got))
			}
		}
	}
}
