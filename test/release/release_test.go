// Package release proves that today's binary opens everything that a released one stored.
//
// testdata/156ebfe was written by the binary of that commit (see generate_test.go):
//
//	vaglio.backup  its database
//	scans.json     the scans in it, by the names that these tests use
//	files.zip      the instance key and tokens, every upload, and what the API answered
//
// Never write these files again to make a test pass. A difference that is meant goes in meant_test.go.
package release

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/testkit/pgtest"
	"vaglio/test/harness"
)

const releasedData = "testdata/156ebfe"

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// upgraded restores the release's backup and serves it with today's binary. No worker runs until resumeWork.
// Each call gives a database of its own, so a test may change whatever it likes.
func upgraded(t *testing.T) *instance {
	t.Helper()
	return restore(t, todaysBinary(t), load(t, releasedData))
}

func todaysBinary(t *testing.T) string {
	t.Helper()
	binary, err := harness.Binary()
	check(t, err)
	return binary
}

func TestEveryAnswerStays(t *testing.T) {
	in := upgraded(t)
	t.Run("before a worker starts", func(t *testing.T) { in.compare(t, in.Answers) })

	// A migration may leave part of its work to a job.
	in.resumeWork(t)
	t.Run("after the waiting jobs", func(t *testing.T) {
		in.compare(t, slices.DeleteFunc(in.Answers, func(a answer) bool { return a.ChangedByWaitingJobs }))
	})
}

// People often start a new server once before they restore. It then has today's schema, and the backup an older one.
func TestRestoreReplacesAServerThatWasOnlyStarted(t *testing.T) {
	in := newInstance(t, todaysBinary(t), load(t, releasedData))
	unused := in.start(t, "serve", "--listen", "127.0.0.1:0")
	_, err := unused.Await(`one-time link`)
	check(t, err)
	check(t, unused.Stop())

	in.restoreAndServe(t)
	in.compare(t, in.Answers)
}

func TestWaitingJobsComplete(t *testing.T) {
	in := upgraded(t)
	in.resumeWork(t)

	report := in.scan(t, "queue/waiting-report")
	if report.Status != "completed" || report.Summary.Total != 2 || report.Summary.New != 1 {
		t.Errorf("the waiting report became %+v", report)
	}
	in.wantStates(t, report.ID, map[string]string{"known": "false_positive", "fresh": "open"})

	source := in.scan(t, "queue/waiting-source")
	if source.Status != "completed" || !source.HasSBOM || source.Summary.Total != in.scan(t, "library/second").Summary.Total {
		t.Errorf("the waiting source archive became %+v", source)
	}

	known := in.finding(t, in.Scans["queue/first"].ID, "known")
	advised := get[struct{ Advice struct{ Verdict string } }](t, in.admin, "/findings/%d", known.ID)
	if asked := in.advisor.Requests(); advised.Advice.Verdict != "true_positive" || len(asked) != 1 || asked[0].Authorization != "Bearer "+in.Secrets.AdvisorKey {
		t.Errorf("the waiting question gave %+v, after the requests %+v", advised, asked)
	}

	if signed := in.receiver.signedWith(t, in.Secrets.Webhooks["queue"]); !slices.Contains(signed, "test") || !slices.Contains(signed, "verdict.reached") {
		t.Errorf("the events signed with the stored secret are %q", signed)
	}
}

func TestRescansFindNothingNew(t *testing.T) {
	in := upgraded(t)
	in.resumeWork(t)
	for _, latest := range []struct {
		name string
		// masked counts the secrets that arrive masked. They cannot be recognised, so they are always new.
		masked int
		// carried has the state of each rule's findings after reapplying.
		carried map[string]string
	}{
		{name: "shop/main-4", carried: map[string]string{
			"undecided": "open", "needs-review": "needs_review", "exempt": "gate_exempt", "accepted": "accepted_risk",
			"ignored": "ignore", "false-positive": "false_positive", "twin": "false_positive", "restored-by-undo": "ignore",
			"original-undone": "open", "original-deleted": "false_positive", "claimed-fixed": "open", "expired": "open", "withdrawn": "open",
		}},
		{name: "images/api-2", carried: map[string]string{"CVE-2099-2001": "accepted_risk"}},
		{name: "library/second", carried: map[string]string{"TEST-2026-0001": "gate_exempt", "TEST-2026-0003": "open"}},
		{name: "appliance/sbom", carried: map[string]string{"CVE-2099-7": "ignore"}},
		{name: "formats/all", masked: 2},
	} {
		t.Run(latest.name, func(t *testing.T) {
			again := in.rescan(t, latest.name)
			if again.Status != in.scan(t, latest.name).Status || again.Summary.New != latest.masked {
				t.Errorf("the rescan is %s with %d new findings, want %d: %+v", again.Status, again.Summary.New, latest.masked, again)
			}
			in.wantSameFingerprints(t, in.Scans[latest.name].ID, again.ID, latest.masked)
			reapply(t, in.admin, again.ID)
			in.wantStates(t, again.ID, latest.carried)
		})
	}
}

func TestAnUndoWithdrawsTheCopiesThatTheReleaseMade(t *testing.T) {
	in := upgraded(t)
	copies := []int64{in.Scans["shop/main-2"].ID, in.Scans["shop/main-3"].ID}
	for _, id := range copies {
		in.wantStates(t, id, map[string]string{"exempt": "gate_exempt"})
	}
	const revisionOfExempt = 3
	check(t, in.as("reviewer").Call(http.MethodPost, fmt.Sprintf("/scans/%d/undo", in.Scans["shop/main-1"].ID), object{"revision": revisionOfExempt}, nil))
	for _, id := range copies {
		in.wantStates(t, id, map[string]string{"exempt": "open", "ignored": "ignore"})
	}
}

func TestARepeatedSubmissionIsRecognised(t *testing.T) {
	in := upgraded(t)
	first := in.Scans["shop/main-1"]
	repeated := in.upload(t, in.as("ci"), first, "Idempotency-Key", "shop/main-1")
	if repeated.ID != first.ID {
		t.Errorf("the repeat of scan %d made scan %d", first.ID, repeated.ID)
	}
}

func TestPeopleStillGetIn(t *testing.T) {
	in := upgraded(t)

	withSession := in.browser(t)
	withSession.Jar.SetCookies(withSession.home, []*http.Cookie{{Name: "vaglio_session", Value: in.Secrets.ReviewerSession}})
	withSession.wantSignedInAs(t, "reviewer")

	withPassword := in.browser(t)
	withPassword.post(t, "/sign-in", url.Values{"name": {"maintainer"}, "password": {in.Secrets.Password}})
	withPassword.wantSignedInAs(t, "maintainer")

	invited := in.browser(t)
	invited.post(t, in.Secrets.InvitationPath, url.Values{"name": {"newcomer"}, "password": {in.Secrets.Password}})
	invited.wantSignedInAs(t, "newcomer")

	reset := in.browser(t)
	reset.post(t, in.Secrets.ResetPath, url.Values{"password": {in.Secrets.Password + " again"}})
	reset.wantSignedInAs(t, "owner")
}

func TestEveryPageOfAnOldScanOpens(t *testing.T) {
	in := upgraded(t)
	owner := in.browser(t)
	owner.post(t, "/sign-in", url.Values{"name": {"owner"}, "password": {in.Secrets.Password}})
	owner.get(t, "/")
	for _, scan := range in.Scans {
		owner.get(t, "/projects/"+scan.Project)
		owner.get(t, fmt.Sprint("/scans/", scan.ID))
	}
}

// wantStates checks the state of every finding of those rules.
func (in *instance) wantStates(t *testing.T, scanID int64, want map[string]string) {
	t.Helper()
	for rule, state := range want {
		for _, found := range in.findingsOfRule(t, scanID, rule) {
			if string(found.State) != state {
				t.Errorf("finding %d of rule %s is %s, want %s", found.ID, rule, found.State, state)
			}
		}
	}
}

// wantSameFingerprints checks that the later scan has every fingerprint of the released one, except for masked secrets.
func (in *instance) wantSameFingerprints(t *testing.T, releasedID, laterID int64, masked int) {
	t.Helper()
	later := in.findings(t, laterID)
	var lost []string
	for _, old := range in.findings(t, releasedID) {
		if !slices.ContainsFunc(later, func(f apitype.Finding) bool { return f.Fingerprint == old.Fingerprint }) {
			lost = append(lost, fmt.Sprintf("%s %s %s:%d", old.Scanner, old.Rule, old.Path, old.Line))
		}
	}
	if len(lost) != masked {
		t.Errorf("%d findings got another fingerprint, want %d:\n%s", len(lost), masked, strings.Join(lost, "\n"))
	}
}

func TestAlertsReachBackToOldScans(t *testing.T) {
	in := upgraded(t)
	alerts := func(status string) map[string]apitype.Alert {
		byRule := map[string]apitype.Alert{}
		for _, alert := range get[apitype.AlertPage](t, in.admin, "/alerts?project=shop&limit=1000&status=%s", status).Items {
			byRule[alert.Rule] = alert
		}
		return byRule
	}
	open, resolved := alerts("open"), alerts("resolved")
	first, second := in.scan(t, "shop/main-1"), in.scan(t, "shop/main-2")
	if a := open["undecided"]; a.FirstScanID != first.ID || !a.FirstSeenAt.Equal(first.AcceptedAt) || a.Regression || a.Message == "" {
		t.Errorf("a finding of every scan became %+v", a)
	}
	if a := open["appears-later"]; a.FirstScanID != second.ID {
		t.Errorf("a later finding became %+v", a)
	}
	if a := open["comes-back"]; a.FirstScanID != first.ID || !a.Regression {
		t.Errorf("a finding that came back became %+v", a)
	}
	if a := resolved["gets-fixed"]; a.ResolvedAt == nil || !a.ResolvedAt.Equal(second.AcceptedAt) || a.Message == "" {
		t.Errorf("a fixed finding became %+v", a)
	}
	if a := open["accepted"]; a.State != "accepted_risk" {
		t.Errorf("an accepted finding became %+v", a)
	}
}

func TestAnOldImageReportGivesWayToTheNextOne(t *testing.T) {
	in := upgraded(t)
	in.resumeWork(t)
	again := in.rescan(t, "images/api-2")
	if parts := get[apitype.ProjectGate](t, in.admin, "/projects/images/gate").Parts; len(parts) != 1 || parts[0].ScanID != again.ID || parts[0].Target == "" {
		t.Errorf("the standing is %+v", parts)
	}
}
