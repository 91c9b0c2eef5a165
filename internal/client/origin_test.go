package client

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"vaglio/internal/scanner/source"
)

// repository has the branches main and topic, which have diverged, and their merge.
type repository struct {
	folder  string
	commits *strings.Replacer
}

func shell(t *testing.T, folder, script string) string {
	t.Helper()
	command := exec.Command("sh", "-ec", `git() { command git -c user.name=test -c user.email=test@example.org "$@"; }; `+script)
	command.Dir, command.Env = folder, []string{"PATH=" + os.Getenv("PATH")}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return strings.TrimSpace(string(output))
}

func newRepository(t *testing.T) repository {
	folder := t.TempDir()
	ids := strings.Fields(shell(t, folder, `git init -q -b main; echo 1 > a; git add a; git commit -qm first
		git checkout -qb topic; git commit -qm topic --allow-empty
		git checkout -q main; git commit -qm second --allow-empty; git tag -am v1 v1
		git checkout -qb merged; git merge -q --no-ff -m merge topic; git checkout -q main; git rev-parse main topic merged v1`))
	return repository{folder, strings.NewReplacer("<main>", ids[0], "<topic>", ids[1], "<short>", ids[1][:12], "<merged>", ids[2], "<tag>", ids[3])}
}

// locate runs the client's decision in folder, with variables written as "A=1 B=2".
func (r repository) locate(t *testing.T, folder, variables string, named *string) (Origin, error) {
	t.Helper()
	checkout, err := source.Inspect(t.Context(), folder)
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]string{}
	for variable := range strings.FieldsSeq(r.commits.Replace(variables)) {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	getenv := func(name string) string { return values[name] }
	return Surroundings{Checkout: checkout, Project: Project{DefaultBranch: "main"}, Branch: named, Getenv: getenv}.Locate(t.Context())
}

// jobClone is a clone of one commit without its history, on a local branch named main as Drone leaves it.
func (r repository) jobClone(t *testing.T, branch string) string {
	folder := t.TempDir()
	shell(t, folder, "git init -q -b main; git fetch -q --depth 1 "+r.folder+" "+branch+"; git reset -q --hard FETCH_HEAD")
	return folder
}

func (r repository) event(t *testing.T, headRepository string) string {
	path := filepath.Join(t.TempDir(), "event.json")
	data := `{"pull_request":{"number":7,"head":{"ref":"topic","sha":"<topic>","repo":` + headRepository + `},"base":{"repo":{"full_name":"team/shop"}}}}`
	if err := os.WriteFile(path, []byte(r.commits.Replace(data)), 0o600); err != nil {
		t.Fatal(err)
	}
	return " GITHUB_EVENT_PATH=" + path
}

func TestEachCISystemsBuildGetsItsOwnName(t *testing.T) {
	r := newRepository(t)
	own, fork, deletedFork := r.event(t, `{"full_name":"team/shop"}`), r.event(t, `{"full_name":"fork/shop"}`), r.event(t, "null")
	const (
		github        = "CI=true GITHUB_ACTIONS=true GITHUB_SHA=<main> GITHUB_REF=refs/heads/main GITHUB_EVENT_NAME="
		githubRequest = github + "pull_request GITHUB_SHA=<merged> GITHUB_REF=refs/pull/7/merge GITHUB_HEAD_REF=topic"
		githubTarget  = github + "pull_request_target GITHUB_HEAD_REF=topic"
		githubQueue   = github + "merge_group GITHUB_SHA=<merged> GITHUB_REF=refs/heads/gh-readonly-queue/main/pr-7"
		gitlab        = "GITLAB_CI=true CI_COMMIT_SHA=<main> "
		gitlabRequest = gitlab + "CI_COMMIT_SHA=<topic> CI_MERGE_REQUEST_IID=3 CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=topic CI_MERGE_REQUEST_PROJECT_ID=1 CI_MERGE_REQUEST_SOURCE_PROJECT_ID="
		azure         = "TF_BUILD=True BUILD_SOURCEVERSION=<main> BUILD_SOURCEBRANCH="
		azureRequest  = azure + "refs/pull/7/merge BUILD_SOURCEVERSION=<merged> SYSTEM_PULLREQUEST_PULLREQUESTID=7 SYSTEM_PULLREQUEST_SOURCEBRANCH=refs/heads/topic SYSTEM_PULLREQUEST_SOURCECOMMITID=<topic> SYSTEM_PULLREQUEST_ISFORK="
		bitbucket     = "BITBUCKET_BUILD_NUMBER=1 BITBUCKET_COMMIT=<main> "
		circle        = "CIRCLECI=true CIRCLE_SHA1=<main> "
		buildkite     = "BUILDKITE=true BUILDKITE_COMMIT=HEAD BUILDKITE_BRANCH=main BUILDKITE_PULL_REQUEST=false BUILDKITE_REPO=git@forge.example:team/shop.git "
		buildkiteFrom = buildkite + "BUILDKITE_COMMIT=<topic> BUILDKITE_BRANCH=topic BUILDKITE_PULL_REQUEST=7 BUILDKITE_PULL_REQUEST_REPO=https://forge.example/"
		drone         = "DRONE=true DRONE_COMMIT_SHA=<main> DRONE_BRANCH=main DRONE_BUILD_EVENT="
		droneRequest  = drone + "pull_request DRONE_PULL_REQUEST=7 DRONE_SOURCE_BRANCH=topic DRONE_COMMIT_SHA=<topic>"
		woodpecker    = "CI=woodpecker CI_COMMIT_SHA=<main> CI_COMMIT_BRANCH=main CI_PIPELINE_EVENT="
		jenkins       = "JENKINS_URL=x GIT_COMMIT=<main> "
	)
	// A want is "BRANCH|RELEASE|COMMIT", or "refused".
	for checkedOut, builds := range map[string][][2]string{
		"main": {
			{github + "push", "main||<main>"},
			{github + "schedule", "main||<main>"},
			{github + "push GITHUB_SHA=<topic>", "||<main>"},
			{github + "push GITHUB_SHA=<topic> GITHUB_REF=refs/heads/topic", "||<main>"},
			{github + "push GITHUB_REF=refs/tags/main", "|main|<main>"},
			{github + "push GITHUB_REF=refs/tags/v2 GITHUB_SHA=<topic>", "||<main>"},
			{github + "push GITHUB_REF=refs/heads/refs/heads/main", "||<main>"},
			{github + "workflow_run", "||<main>"},
			{github + "issue_comment", "||<main>"},
			{githubTarget + fork, "refused"},
			{githubTarget, "refused"},
			{githubRequest + own, "refused"},
			{githubQueue, "refused"},
			{gitlab + "CI_COMMIT_BRANCH=main", "main||<main>"},
			{gitlab + "CI_COMMIT_TAG=v1", "|v1|<main>"},
			{gitlab + "CI_COMMIT_BRANCH=main CI_EXTERNAL_PULL_REQUEST_IID=4 CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_NAME=main", "pr-4:main||<main>"},
			{gitlabRequest + "1", "refused"},
			{azure + "refs/heads/main", "main||<main>"},
			{azure + "refs/tags/v1", "|v1|<main>"},
			{bitbucket + "BITBUCKET_BRANCH=main", "main||<main>"},
			{bitbucket + "BITBUCKET_TAG=v1", "|v1|<main>"},
			{circle + "CIRCLE_BRANCH=main", "main||<main>"},
			{circle + "CIRCLE_TAG=v1", "|v1|<main>"},
			{buildkite, "main||<main>"},
			{buildkite + "BUILDKITE_BRANCH=v1 BUILDKITE_TAG=v1", "|v1|<main>"},
			{drone + "push", "main||<main>"},
			{drone + "tag DRONE_TAG=v1", "|v1|<main>"},
			{drone + "promote", "||<main>"},
			{droneRequest, "refused"},
			{woodpecker + "cron", "main||<main>"},
			{woodpecker + "tag CI_COMMIT_TAG=v1", "|v1|<main>"},
			{jenkins + "BRANCH_NAME=main", "main||<main>"},
			{jenkins + "BRANCH_NAME=v1 TAG_NAME=v1", "|v1|<main>"},
			{jenkins + "GIT_BRANCH=origin/main", "main||<main>"},
			{jenkins + "GIT_BRANCH=origin/main ghprbPullId=7 ghprbSourceBranch=topic ghprbActualCommit=<topic>", "refused"},
			{jenkins, "||<main>"},
			{"CI=true", "||<main>"},
			{"TEAMCITY_VERSION=1", "||<main>"},
			{"CI=false", "main||<main>"},
		},
		"topic": {
			{github + "push GITHUB_SHA=<topic> GITHUB_REF=refs/heads/topic", "topic||<topic>"},
			{githubTarget + fork, "pr-7:topic||<topic>"},
			{githubRequest + own, "topic||<topic>"},
			{githubRequest + own + " GITHUB_ACTIONS= GITEA_ACTIONS=true GITHUB_SHA=<topic>", "topic||<topic>"},
			{gitlabRequest + "1", "topic||<topic>"},
			{gitlabRequest + "2", "pr-3:topic||<topic>"},
			{circle + "CIRCLE_SHA1=<topic> CIRCLE_BRANCH=pull/7 CIRCLE_PR_NUMBER=7", "pr-7:pull/7||<topic>"},
			{buildkiteFrom + "team/shop.git", "topic||<topic>"},
			{buildkiteFrom + "fork/shop.git", "pr-7:topic||<topic>"},
			{woodpecker + "pull_request CI_COMMIT_SHA=<topic> CI_COMMIT_PULL_REQUEST=7 CI_COMMIT_SOURCE_BRANCH=topic", "pr-7:topic||<topic>"},
		},
		"merged": {
			{githubRequest + own, "topic||<merged>"},
			{githubRequest + deletedFork, "pr-7:topic||<merged>"},
			{githubRequest + own + " GITHUB_HEAD_REF=main", "pr-7:main||<merged>"},
			{githubRequest + own + " GITHUB_HEAD_REF=refs/heads/main", "pr-7:refs/heads/main||<merged>"},
			{githubRequest + " GITHUB_HEAD_REF=main", "pr-0:main||<merged>"},
			{githubRequest + own + " GITHUB_EVENT_NAME=pull_request_review GITHUB_HEAD_REF=", "topic||<merged>"},
			{githubTarget + own, "topic||<topic>"},
			{githubQueue, "gh-readonly-queue/main/pr-7||<merged>"},
			{azureRequest + "False", "topic||<merged>"},
			{azureRequest + "True", "pr-7:topic||<merged>"},
			{bitbucket + "BITBUCKET_PR_ID=7 BITBUCKET_BRANCH=topic BITBUCKET_COMMIT=<short>", "topic||<topic>"},
			{droneRequest, "pr-7:topic||<topic>"},
			{jenkins + "GIT_COMMIT=<merged> BRANCH_NAME=PR-7 CHANGE_ID=7 CHANGE_BRANCH=topic", "topic||<merged>"},
			{jenkins + "GIT_COMMIT=<merged> BRANCH_NAME=PR-7 CHANGE_ID=7 CHANGE_BRANCH=topic CHANGE_FORK=fork", "pr-7:topic||<merged>"},
		},
	} {
		clone := r.jobClone(t, checkedOut)
		for _, c := range builds {
			origin, err := r.locate(t, clone, c[0], nil)
			got := origin.Branch + "|" + origin.Release + "|" + origin.Commit
			if err != nil {
				got = "refused"
			}
			if got != r.commits.Replace(c[1]) {
				t.Errorf("with %s checked out, %s\ngave %s (%v), not %s", checkedOut, c[0], got, err, c[1])
			}
		}
	}

	if origin, _ := r.locate(t, r.folder, drone+"tag DRONE_TAG=v1 DRONE_COMMIT_SHA=<tag>", nil); origin.Release != "v1" {
		t.Errorf("an annotated tag gave %+v", origin)
	}
	if origin, err := r.locate(t, t.TempDir(), githubRequest+own, nil); err != nil || origin.Commit != r.commits.Replace("<merged>") {
		t.Errorf("a job without a checkout gave %+v, %v", origin, err)
	}
	if _, err := r.locate(t, t.TempDir(), githubTarget+own, nil); err == nil {
		t.Error("pull_request_target without Git was not refused")
	}
	for named, wantRefusal := range map[string]bool{"topic": true, "pr-7": true, "main": false} {
		if _, err := r.locate(t, r.folder, githubTarget+own, &named); (err != nil) != wantRefusal {
			t.Errorf("the base branch under --branch %s gave %v", named, err)
		}
	}
}

func TestLocalWorkNeverGetsTheDefaultBranchsName(t *testing.T) {
	r := newRepository(t)
	const push = "GITLAB_CI=true CI_COMMIT_BRANCH=main CI_COMMIT_SHA=<main>"
	for _, c := range []struct {
		script, variables, branch string
		hasCommit                 bool
	}{
		{"true", "", "main", true},
		{"echo '{\"results\": []}' > report.json", "", "main", true},
		{"echo 2 > a", "", "local:main", false},
		{"echo 2 > b", "", "local:main", false},
		{"git commit -qm unpushed --allow-empty", "", "local:main", true},
		{"git reset -q --hard HEAD~", "", "local:main", true},
		{"git checkout -q topic; echo 2 > a", "", "topic", false},
		{"echo 2 > built", push, "main", true},
		{"echo 2 > a", push, "", true},
	} {
		clone := t.TempDir()
		shell(t, clone, "git clone -q "+r.folder+" .; "+c.script)
		origin, err := r.locate(t, clone, c.variables, nil)
		if err != nil || origin.Branch != c.branch || (origin.Commit != "") != c.hasCommit || origin.DefaultBranch != "main" {
			t.Errorf("%+v gave %+v, %v", c, origin, err)
		}
		if origin, _ := r.locate(t, clone, c.variables, new("main")); origin.Branch != "main" {
			t.Errorf("%+v gave %+v with --branch", c, origin)
		}
	}
}
