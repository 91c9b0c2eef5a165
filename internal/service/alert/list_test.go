package alert_test

import (
	"fmt"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
)

func TestTheWorstAndMostOverdueComeFirst(t *testing.T) {
	w := newWorld(t)
	w.scanDaysAgo(10, "shop", "low1 high1 mid1")
	w.scanDaysAgo(100, "bank", "mid2 high2 high3")
	w.scan("bank", "mid2 high2 high4")
	const all = "high2 high1 high4 mid2 mid1 low1"
	for query, want := range map[string]string{
		"": all, "project=shop": "high1 mid1 low1", "severity=low,medium": "mid2 mid1 low1", "overdue=true": "high2 mid2", "overdue=false&severity=high": "high1 high4",
		"min_age=30": "high2 mid2", "max_age=7": "high4", "status=resolved": "high3", "rule=rule-m": "mid2 mid1", "rule=rule-m&q=mid1": "mid1",
		"scanner=lint&target=repository&category=code&owner=nobody": all, "scanner=other": "", "owner=unknown": "", "owner=mine": "",
	} {
		w.expect(query, want)
	}
	for limit := 1; limit <= 4; limit++ {
		var pages []alert.Page
		var listed []apitype.Alert
		for cursor := new(""); cursor != nil; cursor = pages[len(pages)-1].NextCursor {
			page := must(w.Alerts.List(t.Context(), operator, alert.Query{Cursor: *cursor, Limit: limit}))
			if same(t, "the offset", page.Offset, len(listed)); len(pages) > 0 {
				back := must(w.Alerts.List(t.Context(), operator, alert.Query{Cursor: *page.PreviousCursor, Limit: limit}))
				same(t, "the previous page", messages(back.Items), messages(pages[len(pages)-1].Items))
			}
			pages, listed = append(pages, page), append(listed, page.Items...)
		}
		same(t, fmt.Sprint("the pages of ", limit), messages(listed), all)
	}
	var groups []string
	for _, by := range alert.Groupings {
		for _, g := range must(w.Alerts.Groups(t.Context(), operator, nil, by, 0, 50)).Items {
			groups = append(groups, fmt.Sprint(g.Value, " ", g.Count, " ", g.First.Message))
		}
	}
	same(t, "the groups", fmt.Sprint(groups), "[bank 3 high2 shop 3 high1 rule-h 3 high2 rule-m 2 mid2 rule-l 1 low1]")
}

func TestSearchFindsWhatIsShownAndNothingElse(t *testing.T) {
	w := newWorld(t)
	w.scan("shop", "high1 mid1")
	w.Wait(w.Submit("bank", apitype.Submission{Branch: "main"}, []byte(`{"SchemaVersion":2,"ArtifactName":".","Results":[{"Target":"go.mod","Class":"lang-pkgs","Type":"gomod","Vulnerabilities":[
		{"VulnerabilityID":"CVE-2031-1234","VendorIDs":["GHSA-2222-3333-4444"],"PkgName":"left-pad","InstalledVersion":"1.0","Severity":"LOW","CweIDs":["CWE-20","CWE-890"]}]}]}`)).ID)
	dependency := w.page(operator, "project=bank").Items[0].Message
	must(w.decide(operator, "mid1", choice(finding.AcceptedRisk)))
	for text, want := range map[string]string{
		"cve-2031-1234": dependency, "GHSA-2222": dependency, "left-pad": dependency, "CWE-890": dependency, "cwe-20": dependency, "CWE-89": "",
		"main.go:2": "mid1", "about+rule-h": "high1", "the+GATEWAY": "mid1", "cwe": "", "ecosystem": "", "%25": "",
	} {
		w.expect("q="+text, want)
	}
	w.expect("package=left-pad", dependency)
}

func TestNobodyLearnsOfAnotherProject(t *testing.T) {
	w := newWorld(t)
	ctx, member := t.Context(), w.account("ann", "shop", auth.Reviewer)
	w.scan("shop", "mid1")
	shown := func() string {
		return fmt.Sprint(must(w.Alerts.Overview(ctx, member, "")), must(w.Alerts.Counts(ctx, member, nil, alert.ByProject)), must(w.Alerts.Revision(ctx, member)),
			must(w.Standing.Health(ctx, member)), w.page(member, "q=1").Total, must(w.Alerts.Groups(ctx, member, nil, alert.ByRule, 0, 50)).Total)
	}
	before := shown()
	w.scan("bank", "high1 mid2")
	w.expect("", "high1 mid1 mid2")
	same(t, "what the member is shown", shown(), before)
	_, err := w.Alerts.List(ctx, member, alert.Query{Filter: filter("project=bank")})
	refused(t, "the other project's list", err, fault.NotFound)
	_, err = w.decide(member, "mid1 mid2", choice(finding.Ignore))
	refused(t, "a decision that reaches into it", err, fault.NotFound)
	w.expect("state=ignore", "")
}

func TestTheOverviewCountsWhatItsListsShow(t *testing.T) {
	w := newWorld(t)
	w.scanDaysAgo(100, "shop", "high1 high2 mid1 mid2 low1")
	w.scanDaysAgo(20, "shop", "high1 mid1 mid2 low1 low2")
	w.scanDaysAgo(10, "shop", "high1 mid1 mid2 low1")
	w.scan("bank", "high3")
	must(w.decide(operator, "mid1", choice(finding.FalsePositive)))
	must(w.decide(operator, "mid2", review.Choice{State: finding.AcceptedRisk, Reason: "For now.", ExpiresAt: new(time.Now().Add(time.Hour))}))
	o := must(w.Alerts.Overview(t.Context(), operator, ""))
	same(t, "the figures", fmt.Sprint(o.Workload, o.BySeverity, o.ByAge, o.Accepted, o.Expiring, o.ByProject), "{3 1} [0 2 0 1 0] [1 0 0 2] 1 1 map[bank:{1 0} shop:{2 1}]")
	same(t, "the median of 80 and 10 days", fmt.Sprintf("%.1f", *o.MedianDaysToFix), "45.0")
	w.expect("expires_within=14", "mid2")
	const charted = "state=open,accepted_risk&status="
	for _, week := range o.Weeks {
		start, end, last := week.Start.Format(time.DateOnly), week.End().Format(time.DateOnly), week.End().AddDate(0, 0, -1).Format(time.DateOnly)
		same(t, "new from "+start, week.New, w.page(operator, charted+"open,resolved&seen_since="+start+"&seen_before="+end).Total)
		same(t, "resolved from "+start, week.Resolved, w.page(operator, charted+"resolved&ended_since="+start+"&ended_before="+end).Total)
		for i, severity := range finding.Severities {
			same(t, "open on "+last, week.Open[i], w.page(operator, charted+"open,resolved&open_on="+last+"&severity="+string(severity)).Total)
		}
	}
	same(t, "the first week", o.Weeks[0].Open, [5]int{0, 2, 1, 1, 0})
}

func TestHealthAgreesWithTheGate(t *testing.T) {
	w := newWorld(t)
	quiet, broken := w.Project("quiet").ID, w.Project("broken").ID
	w.scan("shop", "high1")
	w.scanDaysAgo(20, "quiet", "")
	w.scan("broken", "")
	w.Wait(w.Submit("broken", apitype.Submission{Branch: "main"}, apptest.SARIF()[:20]).ID)
	health := must(w.Standing.Health(t.Context(), operator))
	for id, want := range map[int64]string{w.shop: "false false", w.bank: "true false", quiet: "false true", broken: "true false"} {
		same(t, fmt.Sprint("incomplete and stale of project ", id), fmt.Sprint(health[id].Incomplete, health[id].Stale), want)
	}
}
