package client

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/gate"
)

func init() { _ = flag.Set("rapid.seed", "1") } // A seed on the command line is parsed later and wins.

func TestOnlyTheDefaultBranchGetsItsName(t *testing.T) {
	event := func(head string) string {
		path := filepath.Join(t.TempDir(), "event.json")
		data := `{"pull_request":{"number":7,"head":{"repo":` + head + `},"base":{"repo":{"full_name":"team/shop"}}}}`
		if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		return " GITHUB_EVENT_PATH=" + path
	}
	own, fork, deletedFork := event(`{"full_name":"team/shop"}`), event(`{"full_name":"fork/shop"}`), event("null")
	const (
		github  = "GITHUB_ACTIONS=true GITHUB_SHA=c1 GITHUB_REF=refs/heads/main GITHUB_EVENT_NAME="
		gitlab  = "GITLAB_CI=true CI_COMMIT_SHA=c1 "
		request = gitlab + "CI_MERGE_REQUEST_IID=3 CI_MERGE_REQUEST_PROJECT_ID=1 CI_MERGE_REQUEST_SOURCE_PROJECT_ID="
	)
	for variables, want := range map[string]string{
		"":                            "main",
		github + "push":               "main",
		github + "schedule":           "main",
		github + "push GITHUB_SHA=c2": "",
		github + "push GITHUB_REF=refs/heads/topic":                                                                      "topic",
		github + "push GITHUB_REF=refs/tags/main":                                                                        "",
		github + "push GITHUB_REF=refs/heads/refs/heads/main":                                                            "",
		github + "workflow_run":                                                                                          "",
		github + "issue_comment":                                                                                         "",
		github + "pull_request GITHUB_HEAD_REF=topic" + own:                                                              "topic",
		github + "pull_request GITHUB_HEAD_REF=main" + own:                                                               "pr-7:main",
		github + "pull_request GITHUB_HEAD_REF=refs/heads/main" + own:                                                    "pr-7:refs/heads/main",
		github + "pull_request GITHUB_HEAD_REF=topic" + deletedFork:                                                      "pr-7:topic",
		github + "pull_request_target GITHUB_HEAD_REF=topic" + fork:                                                      "pr-7:topic",
		github + "pull_request GITHUB_HEAD_REF=main":                                                                     "pr-0:main",
		gitlab + "CI_COMMIT_BRANCH=main":                                                                                 "main",
		gitlab + "CI_COMMIT_TAG=main CI_COMMIT_REF_NAME=main":                                                            "",
		request + "1 CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=topic":                                                          "topic",
		request + "2 CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=topic":                                                          "pr-3:topic",
		gitlab + "CI_COMMIT_BRANCH=main CI_EXTERNAL_PULL_REQUEST_IID=4 CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_NAME=main": "pr-4:main",
	} {
		environment := map[string]string{}
		for variable := range strings.FieldsSeq(variables) {
			name, value, _ := strings.Cut(variable, "=")
			environment[name] = value
		}
		getenv := func(name string) string { return environment[name] }
		if got := Locate(Origin{"main", "c1"}, getenv, "main"); got != (Origin{want, "c1"}) {
			t.Errorf("%s gave %+v, not %q", variables, got, want)
		}
		if got := Locate(Origin{}, getenv, "main"); got.Commit != environment["GITHUB_SHA"]+environment["CI_COMMIT_SHA"] {
			t.Errorf("%s without a checkout gave %+v", variables, got)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	obeyed := regexp.MustCompile(`[\x00-\x1f\x7f-\x9f\x{202e}\x{2028}]|^\s*::|##[a-z]*\[`)
	pieces := rapid.SampledFrom([]string{":", "#", "[", "vso", " ", "\u00a0", "\n", "\r", "\x1b", "\u009b", "\u202e", "\u2028", "`", `\`, "é"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		if obeyed.MatchString(Line(text)) || strings.Count(code(text), "`") != 2 {
			t.Fatalf("it became %q and %q", Line(text), code(text))
		}
		var written strings.Builder
		var read string
		if WriteJSON(&written, text) != nil || json.Unmarshal([]byte(written.String()), &read) != nil || read != text ||
			obeyed.MatchString(strings.TrimSuffix(written.String(), "\n")) {
			t.Fatalf("its JSON is %q", written.String())
		}
	})
	if ordinary := "std::vector<é> ## Heading [x]"; Line(ordinary) != ordinary {
		t.Errorf("got %q", Line(ordinary))
	}
}

func TestAnUnknownVerdictIsAnError(t *testing.T) {
	for _, outcome := range []gate.Outcome{"", gate.Pending, "passed"} {
		if status := (Outcome{Scan: apitype.Scan{Gate: gate.Verdict{Outcome: outcome}}}).Exit(); status != ExitError {
			t.Errorf("%q exits %d", outcome, status)
		}
	}
}
