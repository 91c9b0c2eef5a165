package release

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/testkit/osvtest"
	"vaglio/test/harness"
)

// submit uploads a body as the scan "project/name". The name is also its idempotency key.
func (g *generator) submit(name, about, query string, body []byte) apitype.Scan {
	g.t.Helper()
	s := submission{Query: query, Upload: name, ContentType: "application/octet-stream", About: about}
	s.Project, _, _ = strings.Cut(name, "/")
	if bytes.HasPrefix(body, []byte("--"+boundary)) {
		s.ContentType = "multipart/form-data; boundary=" + boundary
	}
	client := g.admin
	if s.Project == "shop" {
		client = g.as("ci")
	}
	g.Uploads[name] = body
	accepted := g.upload(g.t, client, s, "Idempotency-Key", name)
	s.ID = accepted.ID
	g.Scans[name] = s
	return accepted
}

// push is submit and a wait for the scan to end with one of those statuses. It returns the scan's id.
func (g *generator) push(name, about, query string, body []byte, statuses ...string) int64 {
	g.t.Helper()
	scan, err := g.admin.Wait(g.submit(name, about, query, body).ID)
	if check(g.t, err); !slices.Contains(statuses, string(scan.Status)) {
		g.t.Fatalf("%s is none of %q: %+v", name, statuses, scan)
	}
	return scan.ID
}

// decide decides on all findings of a rule, and returns the revision by which that can be undone.
func (g *generator) decide(client harness.Client, scanID int64, rule, state string, expiresAt ...string) (revision any) {
	g.t.Helper()
	var findings []object
	for _, f := range g.findingsOfRule(g.t, scanID, rule) {
		findings = append(findings, object{"id": f.ID, "expected_revision": f.Revision})
	}
	body := object{"findings": findings, "state": state, "reason": fmt.Sprintf("Why %s is %s: “checked”, <twice>.", rule, state)}
	if len(expiresAt) > 0 {
		body["expires_at"] = expiresAt[0]
	}
	return g.call(client, fmt.Sprintf("POST /scans/%d/decisions", scanID), body)["findings_revision"]
}

func (g *generator) undo(client harness.Client, scanID int64, revision any) {
	g.t.Helper()
	g.call(client, fmt.Sprintf("POST /scans/%d/undo", scanID), object{"revision": revision})
}

func (g *generator) configure(project string, settings object) {
	g.t.Helper()
	settings["expected_revision"] = get[object](g.t, g.admin, "/projects/%s", project)["revision"]
	g.call(g.admin, "PATCH /projects/"+project, settings)
}

// addShopHistory gives one project months of work in small. Each rule is named for what happens to its finding.
func (g *generator) addShopHistory() {
	reviewer, maintainer := g.as("reviewer"), g.as("maintainer")
	g.configure("shop", object{"allow_reapply": true, "forge_url": "https://forge.test/team/shop"})

	first := g.push("shop/main-1", "The first scan, with every kind of decision. It has comes-back and gets-fixed.",
		"branch=main&commit=c1&name=lint.sarif", shopReport("comes-back", "gets-fixed"), "completed")
	for _, d := range [][2]string{
		{"needs-review", "needs_review"}, {"exempt", "gate_exempt"}, {"ignored", "ignore"}, {"false-positive", "false_positive"},
		{"claimed-fixed", "fixed"}, {"twin", "false_positive"}, {"restored-by-undo", "ignore"}, {"reopened-on-release", "false_positive"},
	} {
		g.decide(reviewer, first, d[0], d[1])
	}
	g.decide(maintainer, first, "accepted", "accepted_risk", farFuture)
	g.undo(maintainer, first, g.decide(maintainer, first, "restored-by-undo", "gate_exempt"))
	g.undo(reviewer, first, g.decide(reviewer, first, "withdrawn", "ignore"))
	undoneLater := g.decide(reviewer, first, "original-undone", "false_positive")
	g.decide(reviewer, first, "expired", "accepted_risk", time.Now().Add(3*time.Second).Format(time.RFC3339Nano))
	if !harness.Eventually(func() bool { return g.finding(g.t, first, "expired").State == "needs_review" }) {
		g.t.Fatal("the decision did not expire")
	}

	second := g.push("shop/main-2", "comes-back and gets-fixed are gone, and appears-later is new. The submission asked to reapply. Then the decision on original-undone was undone in main-1, and the finding of the rule deleted was deleted here.",
		"branch=main&commit=c2&reapply=true", shopReport("appears-later"), "completed")
	g.undo(reviewer, first, undoneLater)
	doomed := g.finding(g.t, second, "deleted")
	g.call(maintainer, fmt.Sprint("DELETE /findings/", doomed.ID), object{"expected_revision": doomed.Revision, "reason": "It quotes a customer."})

	deleted := g.push("shop/deleted", "", "branch=main&commit=c3", shopReport("appears-later"), "completed")
	g.decide(reviewer, deleted, "original-deleted", "false_positive")
	third := g.push("shop/main-3", "As main-2. A reviewer reapplied. The decision on original-deleted came from a scan that was then deleted.",
		"branch=main&commit=c3", shopReport("appears-later"), "completed")
	reapply(g.t, reviewer, third)
	g.call(maintainer, fmt.Sprint("DELETE /scans/", deleted), object{"expected_revision": findingsRevision(g.t, maintainer, deleted), "reason": "Sent twice."})
	delete(g.Scans, "shop/deleted")
	delete(g.Uploads, "shop/deleted")

	g.push("shop/partial", "A failed run on main. Its only finding, only-in-partial, is in no other scan.", "branch=main&commit=c4", partialReport(g.t), "partial")
	g.push("shop/failed", "A file that is no report.", "branch=main&commit=c4", []byte("The linter crashed.\n"), "failed")

	g.configure("shop", object{"policy": object{"only_new": true, "most": object{"critical": 0, "high": 0, "medium": 5}}})
	feature := g.push("shop/feature", "A branch that adds only-on-branch, decided there, which turns its gate from fail to pass.",
		"branch=feature/search&commit=f1&reapply=true", shopReport("appears-later", "only-on-branch"), "completed")
	g.decide(reviewer, feature, "only-on-branch", "false_positive")
	release := g.push("shop/release", "A branch on which a person opened reopened-on-release again, after it was reapplied.",
		"branch=release/1.0&commit=r1&reapply=true", shopReport("appears-later"), "completed")
	g.decide(maintainer, release, "reopened-on-release", "open")
	g.push("shop/no-branch", "A scan without a branch.", "", shopReport(), "completed")

	latest := g.push("shop/main-4", "The latest on main: comes-back is back. The submission asked to reapply, and undecided got advice.",
		"branch=main&commit=c5&reapply=true", shopReport("appears-later", "comes-back"), "completed")
	g.call(reviewer, fmt.Sprintf("POST /findings/%d/advice", g.finding(g.t, latest, "undecided").ID), nil)
}

func (g *generator) addImages() {
	first := g.push("images/api-1", "The image api, with CVE-2099-2001 (accepted) and CVE-2099-2003.", "branch=main&commit=c1",
		imageReport(g.t, "api:1", "CVE-2099-2001", "CVE-2099-2003"), "completed")
	g.decide(g.admin, first, "CVE-2099-2001", "accepted_risk", farFuture)
	g.push("images/worker-1", "The image worker, with CVE-2099-2002.", "branch=main&commit=c1", imageReport(g.t, "worker:1", "CVE-2099-2002"), "completed")
	g.push("images/api-2", "The image api again, without CVE-2099-2003.", "branch=main&commit=c2", imageReport(g.t, "api:2", "CVE-2099-2001"), "completed")
}

// addLibrary scans source code under two generations of advisories: one imported and one downloaded.
func (g *generator) addLibrary() {
	g.configure("library", object{"exclusions": []string{"vendor"}, "policy": object{"required_scanners": []string{"secrets"}}})
	archive := libraryArchive(g.t)

	g.call(g.admin, "POST /advisories/import", bytes.NewReader(osvtest.Zip(g.t, advisories[:2]...)))
	g.awaitJobs(g.t)
	first := g.push("library/first", "Source code under the first generation, with a secret. TEST-2026-0001 is exempt.", "format=source&branch=trunk&commit=c1&name=library.zip", archive, "completed")
	g.decide(g.admin, first, "TEST-2026-0001", "gate_exempt")

	g.mirror.Export(advisories[:3]...)
	g.mirror.Export(advisories[3])
	g.call(g.admin, "POST /advisories/update", nil)
	g.awaitJobs(g.t)
	g.push("library/second", "The same code under the second generation, which adds TEST-2026-0003.", "format=source&branch=trunk&commit=c2", archive, "completed")
}

func (g *generator) addOtherReports() {
	sbom := g.push("appliance/sbom", "An uploaded SBOM that names a vulnerability, which is ignored.", "branch=main&name=bom.json", sampleReport(g.t, "cyclonedx"), "completed", "partial")
	g.decide(g.admin, sbom, "CVE-2099-7", "ignore")

	g.configure("formats", object{"policy": object{"off": true, "fail_on_secrets": false}})
	all := g.push("formats/all", "A report in every other format, with the gate off. All that is low was decided at once.", "branch=main&root=/ci/shop", everyFormat(g.t), "completed")
	g.call(g.admin, fmt.Sprintf("POST /scans/%d/decisions/matching?severity=low", all), object{"state": "ignore", "reason": "Too minor.", "expected_revision": 1})
	g.push("empty/clean", "A clean report of zero bytes.", "branch=main&format=trufflehog&allow_empty=true", nil, "completed")
}

func (g *generator) prepareQueue() {
	g.configure("queue", object{"allow_reapply": true, "engines": get[object](g.t, g.admin, "/projects/library")["engines"], "exclusions": []string{"vendor"}})
	first := g.push("queue/first", "Its finding of the rule known is a false positive. A question about it is waiting.", "branch=main", report("known"), "completed")
	g.decide(g.admin, first, "known", "false_positive")
}

// addWaitingJobs leaves jobs in the queue. They have a project of their own, so that running them changes few answers.
func (g *generator) addWaitingJobs() {
	g.submit("queue/waiting-report", "Still queued, with its upload. It asks to reapply.", "branch=main&reapply=true", report("known", "fresh"))
	g.submit("queue/waiting-source", "Still queued, with the library's code as its upload.", "format=source&branch=next", g.Uploads["library/second"])
	g.call(g.admin, fmt.Sprintf("POST /findings/%d/advice", g.finding(g.t, g.Scans["queue/first"].ID, "known").ID), nil)
	g.call(g.admin, "POST /projects/queue/webhook/test", nil)
}
