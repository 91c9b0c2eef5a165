package review_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/project"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/worker/publish"
)

func TestAFolderScanHasTheBranchThatIsCheckedOutUnlessOneIsNamed(t *testing.T) {
	t.Parallel()
	folder, err := filepath.EvalSymlinks(t.TempDir())
	apptest.Check(t, err)
	git := func(args ...string) string {
		t.Helper()
		command := exec.Command("git", append([]string{"-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"}, args...)...)
		command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
		output, err := command.Output()
		apptest.Check(t, err)
		return strings.TrimSpace(string(output))
	}
	apptest.Check(t, os.WriteFile(filepath.Join(folder, "main.go"), []byte("package main\n"), 0o600))
	git("init", "--initial-branch", "topic")
	git("add", ".")
	git("commit", "--message", "Begin")
	git("branch", "master")
	head := git("rev-parse", "HEAD")

	w := apptest.New(t, apptest.Options{Publisher: func(p *publish.Publisher) { p.Roots = []string{folder} }})
	own, err := w.Projects.ForFolder(t.Context(), folder, apptest.Host, "")
	apptest.Check(t, err)
	own.Engines = nil
	_, err = w.Projects.Save(t.Context(), auth.Operator(), own.Name, own.Revision, own.Settings)
	apptest.Check(t, err)
	expect := func(submission apitype.Submission, branch, commit string) {
		t.Helper()
		accepted, err := w.Scans.SubmitFolder(t.Context(), auth.Operator(), own.Name, "", submission)
		apptest.Check(t, err)
		if ended := w.Wait(accepted.ID); ended.PublishedAt == nil || ended.Branch != branch || ended.Commit != commit {
			t.Errorf("%+v: got %+v, want %q at %q", submission, ended, branch, commit)
		}
	}
	expect(apitype.Submission{}, "topic", head)
	expect(apitype.Submission{Branch: "named"}, "named", "")
	// The project took the repository's master for its default, and not the branch at hand.
	git("checkout", "master")
	expect(apitype.Submission{}, "master", head)
	apptest.Check(t, os.WriteFile(filepath.Join(folder, "main.go"), []byte("package changed\n"), 0o600))
	expect(apitype.Submission{}, "local:master", "")
	git("checkout", "main.go")
	git("remote", "add", "origin", folder)
	expect(apitype.Submission{}, "local:master", head)
	git("fetch", "origin")
	expect(apitype.Submission{}, "master", head)
	git("checkout", "--detach")
	expect(apitype.Submission{}, "", head)
}

func TestOnlyAProjectThatAssumedItsDefaultBranchTakesTheRepositorys(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.Options{})
	for name, c := range map[string]struct{ chosen, first, want string }{
		"assumed": {"", "master", "master"},
		"chosen":  {"main", "master", "main"},
		"scanned": {"", "", "main"},
	} {
		_, err := w.Projects.Create(t.Context(), auth.Operator(), name, c.chosen)
		apptest.Check(t, err)
		w.Wait(w.Submit(name, apitype.Submission{Branch: "topic", DefaultBranch: c.first}, apptest.SARIF()).ID)
		w.Wait(w.Submit(name, apitype.Submission{Branch: "topic", DefaultBranch: "later"}, apptest.SARIF()).ID)
		got, err := w.Projects.Get(t.Context(), auth.Operator(), name)
		if err != nil || got.DefaultBranch != c.want || got.DefaultBranchAssumed {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAMaskedSecretIsAlwaysNewAndNeverReapplied(t *testing.T) {
	w := newWorld(t)
	w.configure(func(s *project.Settings) { s.Policy.OnlyNew, s.AllowReapply = true, true })
	const masked = `[{"RuleID": "key", "Description": "A key", "File": "a.env", "StartLine": 1, "Match": "k REDACTED", "Secret": "REDACTED"}]`
	first := w.Wait(w.Submit("shop", apitype.Submission{Branch: "main"}, []byte(masked)).ID)
	w.decide(first, 0, finding.FalsePositive)
	w.expectGate(first, gate.Pass)

	second := w.Wait(w.Submit("shop", apitype.Submission{Branch: "topic", Reapply: true}, []byte(masked)).ID)
	w.expect(second, "new=true&state=open", "k REDACTED")
	w.expectGate(second, gate.Fail)
}
