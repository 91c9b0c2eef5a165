package engine_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine"
)

const canary = `canary = {"a.txt" = "one\ntwo\n"}` + "\n"

func init() {
	behaviours["overlooks"] = behaviours["finds"]
	behaviours["unrated"] = func(string, []string) string {
		fmt.Print(`{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"Checkov"}},"results":[
			{"ruleId":"CKV_AWS_24","level":"error","message":{"text":"Open SSH"}},
			{"ruleId":"CKV_AWS_135","level":"error","message":{"text":"Not EBS optimized"}}]}]}`)
		os.Exit(0)
		return ""
	}
	// It works only once the file that it is given says so.
	behaviours["depends"] = func(_ string, args []string) string {
		if string(must(os.ReadFile(args[0]))) != "works" {
			os.Exit(3)
		}
		return "found"
	}
}

func openReadiness(t *testing.T, settings, folder string) *engine.Readiness {
	t.Helper()
	return must(engine.OpenReadiness(must(engine.LoadTable(settingsFile(t, settings))), folder))
}

func statusOf(readiness *engine.Readiness, name string) engine.Status {
	list := readiness.Status()
	return list[slices.IndexFunc(list, func(s engine.Status) bool { return s.Name == name })]
}

// stateOf lists all the states that the engine claims to be in, which should be one.
func stateOf(readiness *engine.Readiness, name string) (states string) {
	status := statusOf(readiness, name)
	for state, holds := range map[string]bool{"ready": status.Ready, "testing": status.Testing, "failed": status.Failed()} {
		if holds {
			states += state
		}
	}
	return states
}

func TestAnEngineIsReadyOnceItHasFoundItsCanary(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	readiness := openReadiness(t,
		pretender("finds", canary+"canary_rules=['r1']\nversion=['pretend','version','']")+
			pretender("overlooks", canary+"canary_rules=['r1','r2']")+
			strings.Replace(pretender("silent", canary+"allow_empty=true"), "sarif", "trufflehog", 1)+
			pretender("crashes", canary)+
			pretender("reads", canary+"files=['*.go']")+
			pretender("hangs", "version=['pretend','version','']")+
			pretender("babbles", "version=['pretend','crashes','']")+
			"[[engine]]\nname='trivy'\ntitle='Ours'", t.TempDir())
	equal(t, []string{stateOf(readiness, "secrets"), stateOf(readiness, "finds"), stateOf(readiness, "trivy")}, []string{"ready", "testing", ""})

	check(readiness.TestDue(t.Context()))
	for name, hasCanary := range map[string]bool{"finds": true, "hangs": false} {
		status := statusOf(readiness, name)
		equal(t, []any{stateOf(readiness, name), status.Version, status.Canary}, []any{"ready", "4.5.6", hasCanary})
	}
	for name, cause := range map[string]string{
		"overlooks": "(r2)", "silent": "found nothing", "crashes": "exit status 3", "reads": "no file that it applies to", "babbles": "does not start",
	} {
		equal(t, stateOf(readiness, name), "failed")
		mentions(t, statusOf(readiness, name).Problem, cause)
	}
	mentions(t, statusOf(readiness, "trivy"), "Ours", "trivy.dev", "was not found")
}

func TestAResultLastsUntilTheEngineChanges(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	folder, rules := t.TempDir(), t.TempDir()
	row := pretender("depends", canary+fmt.Sprintf("read=[%q]\n", rules), rules+"/state")
	// Rewriting a file in the folder changes what the engine does, but not what its result is remembered by.
	set := func(state string) { check(os.WriteFile(rules+"/state", []byte(state), 0o600)) }
	beforeAndAfterTest := func(readiness *engine.Readiness) string {
		before := stateOf(readiness, "depends")
		check(readiness.TestDue(t.Context()))
		return before + ", then " + stateOf(readiness, "depends")
	}

	set("broken")
	first := openReadiness(t, row, folder)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	_ = first.TestDue(stopped)
	equal(t, beforeAndAfterTest(first), "testing, then failed")
	set("works")
	equal(t, beforeAndAfterTest(first), "failed, then failed")
	equal(t, beforeAndAfterTest(openReadiness(t, row, folder)), "failed, then ready")
	set("broken")
	restarted := openReadiness(t, row, folder)
	equal(t, beforeAndAfterTest(restarted), "ready, then ready")

	check(os.Mkdir(rules+"/more", 0o700))
	equal(t, beforeAndAfterTest(restarted), "testing, then failed")
	set("works")
	equal(t, beforeAndAfterTest(openReadiness(t, row+"exit_codes=[0,1]", folder)), "testing, then ready")
	check(os.WriteFile(filepath.Join(folder, "depends.json"), []byte(`{"key":`), 0o600))
	equal(t, beforeAndAfterTest(openReadiness(t, row+"exit_codes=[0,1]", folder)), "testing, then ready")
}

func TestAnEngineThatMissedItsCanaryCannotCompleteAScan(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	rows := pretender("finds", canary) + pretender("overlooks", canary+"canary_rules=['r2']\ninstall='from its maker'")
	request := engine.Request{Snapshot: snapshotOf(t, twoLines), Engines: []string{"finds", "overlooks"}, Readiness: openReadiness(t, rows, t.TempDir())}
	mentions(t, scan(t, rows, request).Coverage[1].Unchecked, "canary had not finished")

	check(request.Readiness.TestDue(t.Context()))
	r := scan(t, rows, request)
	equal(t, []any{r.Coverage[0].Outcome, r.Coverage[0].Unchecked, r.Coverage[1].Outcome, len(r.Drafts)}, []any{finding.Covered, []string{}, finding.Partial, 2})
	mentions(t, r.Coverage[1], "(r2)", "from its maker")
}

func TestUnratedFindingsGetTheRowsSeverityUnlessTheirRuleIsHigh(t *testing.T) {
	for setting, want := range map[string]string{"": "[high medium]", "high_rules=['CKV_AWS_135']": "[medium high]", "severity='low'": "[low low]"} {
		row := strings.Replace(pretender("unrated", "files=[]\n"+setting), `name = "unrated"`, `name = "checkov"`, 1)
		r := scan(t, row, engine.Request{Snapshot: snapshotOf(t, twoLines), Engines: []string{"checkov"}})
		equal(t, []finding.Severity{r.Drafts[0].Severity, r.Drafts[1].Severity}, want)
		equal(t, r.Drafts[0].Metadata.Unrated && r.Drafts[1].Metadata.Unrated, true)
	}
}
