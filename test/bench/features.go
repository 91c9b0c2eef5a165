package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/testkit/synthetic"
)

// subject is a project with two pipelines, code and dependencies. Its default branch is also a release, and a pull request changes 1% of the code's findings.
type subject struct {
	*bench
	project                   string
	code, dependencies, topic apitype.Scan
	scanner, rule             string
	// decisions is a file that decides the low findings of the code.
	decisions string
}

const topicCommit = "1111111111111111111111111111111111111111"

func (b *bench) newSubject(count int) subject {
	s := subject{bench: b, project: b.newProject()}
	entries, trivy := splitSARIF(b.generate("sarif", count, synthetic.Plain)), b.generate("trivy", count/10, synthetic.Plain)
	s.code, _ = b.publish(s.project, "branch=main&release=v1", entries.with(entries.results), count)
	s.dependencies, _ = b.publish(s.project, "branch=main&release=v1", trivy, count/10)
	for i := 0; i < count; i += 100 {
		entries.changeCode(i)
	}
	s.topic, _ = b.publish(s.project, "branch=topic&commit="+topicCommit, entries.with(entries.results), count)
	b.publish(s.project, "branch=topic&commit="+topicCommit, trivy, count/10)
	first := must(b.Findings(s.code.ID, "limit=1")).Items[0]
	s.scanner, s.rule = first.Scanner, first.Rule

	elsewhere, _ := b.publish(b.newProject(), "", entries.with(entries.results), count)
	b.apply(elsewhere.ID, "decisions/matching?severity=low", map[string]any{"state": "ignore", "reason": "Generated code.", "expected_revision": 1}, count/4)
	var exported bytes.Buffer
	check(b.Call("GET", fmt.Sprintf("/scans/%d/export?format=sarif&state=ignore", elsewhere.ID), nil, &exported))
	s.decisions = filepath.Join(b.scratch, s.project+".sarif")
	check(os.WriteFile(s.decisions, exported.Bytes(), 0o600))
	return s
}

// fill puts the subject's own values into a path or a command. {n} differs at each repeat.
func (s subject) fill(text string, n int) string {
	return strings.NewReplacer("{project}", s.project, "{code}", fmt.Sprint(s.code.ID), "{dependencies}", fmt.Sprint(s.dependencies.ID),
		"{topic}", fmt.Sprint(s.topic.ID), "{commit}", topicCommit, "{alert}", fmt.Sprint(finding.ID(s.code.ID, uint32(n))), "{n}", fmt.Sprint(n),
		"{rule}", url.Values{"scanner": {s.scanner}, "rule": {s.rule}}.Encode(), "{decisions}", s.decisions, "{scratch}", s.scratch).Replace(text)
}

// way is one feature through one interface.
type way func(s subject, n int)

func page(path string) way {
	return func(s subject, n int) { s.pages().send(http.MethodGet, s.fill(path, n), nil, http.StatusOK) }
}

func api(path string) way { return func(s subject, n int) { s.get(s.fill(path, n)) } }

func client(command string) way {
	return func(s subject, n int) { s.client(strings.Fields(s.fill(command, n))...) }
}

func (s subject) alertRevision(id string) int32 {
	var alert apitype.Alert
	check(s.Call("GET", "/alerts/"+id, nil, &alert))
	return alert.Revision
}

func decideAlert(s subject, n int) {
	id := s.fill("{alert}", n)
	check(s.Call("POST", "/alerts/"+id+"/decision", map[string]any{"state": "needs_review", "expected_revision": s.alertRevision(id)}, nil))
}

func decideAlertOnPage(s subject, n int) {
	id := s.fill("{alert}", n)
	form := url.Values{"scope": {"finding"}, "finding": {fmt.Sprint(id, " ", s.alertRevision(id))}, "state": {"open"}}
	s.pages().post("/alerts/decide?project="+s.project, form, http.StatusOK, "HX-Request", "true")
}

func assignAlert(s subject, n int) {
	id := s.fill("{alert}", n)
	check(s.Call("PATCH", "/alerts/"+id, map[string]any{"owner": "admin", "expected_revision": s.alertRevision(id)}, nil))
}

func makeAndRemoveRule(s subject, _ int) {
	var made struct{ ID int64 }
	check(s.Call("POST", "/projects/"+s.project+"/rules", map[string]any{"scanner": s.scanner, "rule": s.rule, "state": "ignore", "reason": "Noise."}, &made))
	check(s.Call("DELETE", fmt.Sprintf("/projects/%s/rules/%d", s.project, made.ID), nil, nil))
}

func deleteFinding(s subject, n int) {
	var f apitype.Finding
	path := fmt.Sprint("/findings/", finding.ID(s.code.ID, uint32(50+n)))
	check(s.Call("GET", path, nil, &f))
	check(s.Call("DELETE", path, map[string]any{"expected_revision": f.Revision, "reason": "Not ours."}, nil))
}

var features = []struct {
	name              string
	page, api, client way
}{
	{"the default branch's gate", page("/projects/{project}"), api("/projects/{project}/gate"), client("gate --project {project} --branch main")},
	{"another branch's gate", page("/projects/{project}?branch=topic"), api("/projects/{project}/gate?branch=topic"), client("gate --project {project} --branch topic")},
	{"a commit's gate, with a summary from the client", nil, api("/projects/{project}/gate?commit={commit}"), client("gate --project {project} --commit {commit} --markdown {scratch}/summary.md")},
	{"a release's gate", page("/projects/{project}?release=v1"), api("/projects/{project}/gate?release=v1"), client("gate --project {project} --release v1")},
	{"a branch's new findings", page("/scans/{topic}?new=true"), api("/scans/{topic}/findings?new=true"), client("findings --project {project} --branch topic --new")},
	{"what a branch fixed", nil, api("/scans/{topic}/fixed"), nil},
	{"the overview", page("/projects/{project}/overview"), api("/overview?project={project}"), nil},
	{"the inbox", page("/alerts?project={project}"), api("/alerts?project={project}"), nil},
	{"the inbox by rule", page("/alerts?project={project}&group=rule"), api("/alerts/groups?project={project}&by=rule"), nil},
	{"a new search in the inbox", page("/alerts?project={project}&q=unheard{n}"), api("/alerts?project={project}&q=unseen{n}"), nil},
	{"an alert", page("/alerts/{alert}"), api("/alerts/{alert}"), nil},
	{"deciding an alert", decideAlertOnPage, decideAlert, nil},
	{"assigning an alert", nil, assignAlert, nil},
	{"all alerts as CSV", page("/alerts/export?project={project}&format=csv"), api("/alerts/export?project={project}&format=csv"), nil},
	{"previewing a rule", page("/projects/{project}/rules?{rule}"), api("/projects/{project}/rules/preview?{rule}"), nil},
	{"making and removing a rule", nil, makeAndRemoveRule, nil},
	{"previewing an import of decisions on a quarter", nil, nil, client("decisions import {topic} {decisions}")},
	{"upgrades", page("/projects/{project}/upgrades"), api("/projects/{project}/upgrades"), client("upgrades --project {project}")},
	{"VEX", page("/scans/{dependencies}/export?format=vex"), api("/scans/{dependencies}/export?format=vex"), nil},
	{"a release's evidence", page("/projects/{project}/releases/evidence?release=v1"), api("/projects/{project}/releases/evidence?release=v1"), nil},
	{"deleting a finding", nil, deleteFinding, nil},
}

// features times each through its interfaces, in a project with 110 alerts and in one with 110,000.
func (b *bench) features() {
	const repeats = 5
	b.pages()
	subjects := []subject{b.newSubject(100), b.newSubject(100_000)}
	printRow("feature, in ms for 110 alerts and for 110,000", "page", "API", "client")
	for _, feature := range features {
		cells := []string{feature.name}
		for _, do := range []way{feature.page, feature.api, feature.client} {
			var medians []string
			for i := 0; do != nil && i < len(subjects); i++ {
				medians = append(medians, strings.TrimSpace(amount(ms(sample(repeats, func(n int) { do(subjects[i], n) }).median()), "")))
			}
			cells = append(cells, strings.Join(medians, "; "))
		}
		printRow(cells...)
	}
}
