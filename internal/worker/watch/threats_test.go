package watch_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/review"
	"vaglio/internal/service/standing"
	"vaglio/internal/testkit/apptest"
)

// grypeReport has one match for each "number severity", such as "1001 Low" for CVE-2030-1001.
func grypeReport(matches ...string) []byte {
	for i, match := range matches {
		number, severity, _ := strings.Cut(match, " ")
		matches[i] = fmt.Sprintf(`{"vulnerability": {"id": "CVE-2030-%s", "severity": %q}, "artifact": {"name": "p%[1]s", "version": "1", "type": "npm"}}`, number, severity)
	}
	return []byte(`{"descriptor": {"name": "grype"}, "matches": [` + strings.Join(matches, ",") + `]}`)
}

func (w world) listAsExploited(number string) {
	w.importFile([]byte(`{"catalogVersion": "1", "dateReleased": "2030-02-03T00:00:00Z", "vulnerabilities": [{"cveID": "CVE-2030-` + number + `"}]}`))
	w.settle()
}

func (w world) failOnExploited(on bool) {
	shop := must(w.Projects.Get(w.Context(), operator, "shop"))
	shop.Policy.FailOnExploited = on
	must(w.Projects.Save(w.Context(), operator, "shop", shop.Revision, shop.Settings))
}

func TestAnImportedReportFollowsTheCatalogue(t *testing.T) {
	w := newWorld(t)
	w.failOnExploited(true)
	submit := func(submission apitype.Submission) apitype.Scan {
		return w.Wait(w.Submit("shop", submission, grypeReport("1001 Low", "1002 Low")).ID)
	}
	replaced, released := submit(apitype.Submission{Branch: "main"}), submit(apitype.Submission{Branch: "main", Commit: "abc", Release: "v1"})
	submit(apitype.Submission{Branch: "feature"})
	outcomes := func() []gate.Outcome {
		return []gate.Outcome{
			w.outcome(), w.gate(standing.Subject{Branch: "feature"}).Outcome, w.gate(standing.Subject{Release: "v1"}).Outcome,
			w.gate(standing.Subject{Commit: "abc"}).Outcome, w.Wait(released.ID).Gate.Outcome, w.Wait(replaced.ID).Gate.Outcome,
		}
	}
	const pass, fail = "[pass pass pass pass pass pass]", "[fail fail fail fail fail fail]"
	w.listAsExploited("9999")
	w.equal("with another CVE listed", outcomes(), pass)
	w.listAsExploited("1001")
	w.equal("with one of its CVEs listed", outcomes(), fail)

	w.listAsExploited("1002")
	accepted := review.Choice{State: finding.AcceptedRisk, Reason: "Not reachable."}
	decide := func(rule string) {
		found := must(w.Review.List(w.Context(), operator, released.ID, review.Query{Filter: review.Filter{}.With(facet.Rule, rule)})).Items[0]
		must(w.Review.Decide(w.Context(), operator, review.Expected{ID: found.ID, Revision: found.Revision}, accepted))
	}
	decide("CVE-2030-1001")
	w.equal("with the other one listed instead", []any{w.outcome(), w.gate(standing.Subject{}).Counts.Exploited}, "[fail 1]")

	w.listAsExploited("9999")
	w.equal("after it has left the list", outcomes(), pass)
	w.failOnExploited(false)
	must(w.Advisories.Rollback(w.Context(), operator, must(advisory.Select(w.Context(), w.Queries, nil)).Generation.ID))
	w.settle()
	w.equal("listed again, without the policy", outcomes(), pass)
	w.failOnExploited(true)
	w.equal("as soon as the policy is saved", outcomes(), fail)
	decide("CVE-2030-1002")
	w.equal("once it is accepted", w.outcome(), gate.Pass)
}

func TestListsSortAndFilterByThreat(t *testing.T) {
	w := newWorld(t)
	code := apptest.SARIF(apptest.Finding{Rule: "code", Level: "error"})
	scan := w.Wait(w.Submit("shop", onMain, grypeReport("1001 Critical", "1002 Medium", "1003 Low", "1004 Low"), code).ID)
	w.importFile([]byte("cve,epss,percentile\nCVE-2030-1002,0.00123,0.2\nCVE-2030-1003,0.9,0.99\nCVE-2030-1004,0.0002,0.1\n"))
	w.listAsExploited("1004")
	short := func(rule string) string { return strings.TrimPrefix(rule, "CVE-2030-") }

	for _, c := range []struct {
		sort        apitype.Sort
		query, want string
	}{
		{"", "", "[1001 code 1002 1003 1004]"},
		{apitype.SortExploited, "", "[1004 1003 1002 1001 code]"},
		{apitype.SortEPSS, "", "[1003 1002 1004 1001 code]"},
		{apitype.SortExploited, "min_epss=0.001", "[1003 1002]"},
		{apitype.SortEPSS, "exploited=true", "[1004]"},
		{apitype.SortEPSS, "severity=critical,medium", "[1002 1001]"},
	} {
		query := must(url.ParseQuery(c.query))
		var findings, alerts []string
		for cursor, before := new(""), ""; cursor != nil; {
			page := must(w.Review.List(w.Context(), operator, scan.ID, review.Query{Filter: must(review.ParseFilter(query)), Sort: c.sort, Limit: 2, Cursor: *cursor}))
			w.equal("the offset of a page of findings", page.Offset, len(findings))
			if before != "" {
				w.equal("the way back", *page.PreviousCursor, before)
			}
			for _, f := range page.Items {
				findings = append(findings, short(f.Rule))
			}
			before, cursor = *cursor, page.NextCursor
		}
		for cursor := new(""); cursor != nil; {
			page := must(w.Alerts.List(w.Context(), operator, alert.Query{Filter: must(alert.ParseFilter(query)), Sort: c.sort, Limit: 2, Cursor: *cursor}))
			w.equal("the offset of a page of alerts", page.Offset, len(alerts))
			for _, a := range page.Items {
				alerts = append(alerts, short(a.Rule))
			}
			cursor = page.NextCursor
		}
		w.equal(fmt.Sprint("findings ", c), findings, c.want)
		w.equal(fmt.Sprint("alerts ", c), alerts, c.want)
	}

	page := must(w.Review.List(w.Context(), operator, scan.ID, review.Query{Sort: apitype.SortExploited, Counts: []facet.Name{facet.Exploited}}))
	first := must(w.Alerts.List(w.Context(), operator, alert.Query{Sort: apitype.SortExploited})).Items[0]
	w.equal("what is shown and counted", []any{page.Items[0].Threat, first.Threat, page.Counts[facet.Exploited][0].Count}, "[{true 0.0002} {true 0.0002} 1]")
}
