package browser

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"vaglio/internal/testkit/apptest"
	"vaglio/views"
)

// reportOf fills every text of a SARIF report with that one, for each of its findings.
func reportOf(t *testing.T, text, help string, findings int) []byte {
	type object = map[string]any
	said := object{"text": text}
	var results []object
	for line := 1; line <= findings; line++ {
		place := object{"message": said, "physicalLocation": object{
			"artifactLocation": object{"uri": text + ".js"}, "region": object{"startLine": line, "snippet": said},
		}}
		var flow []object
		for range 16 {
			flow = append(flow, object{"location": place})
		}
		results = append(results, object{
			"ruleId": text, "level": "error", "message": said, "locations": []object{place}, "relatedLocations": []object{place},
			"codeFlows": []object{{"threadFlows": []object{{"locations": flow}}}},
		})
	}
	rule := object{"id": text, "shortDescription": object{"text": "Title " + text}, "helpUri": "javascript:alert(1)", "help": object{"markdown": help, "text": help}}
	driver := object{"name": text, "version": text, "rules": []object{rule}}
	report, err := json.Marshal(object{"version": "2.1.0", "runs": []object{{"tool": object{"driver": driver}, "results": results}}})
	apptest.Check(t, err)
	return report
}

func TestMarkupInEveryFieldShowsAsText(t *testing.T) {
	site := startWithShop(t)
	site.configureShop(map[string]any{"forge_url": "https://github.com/example/shop"})
	help := "**Bold** " + hostileText + " ![x](https://example.com/x.png) [y](javascript:alert(1))"
	tab, scanned := site.Admin, site.scanOf("shop", "commit=abc123", reportOf(t, hostileText+"\u202e", help, 2))
	harmless := func(shows ...string) {
		t.Helper()
		for _, selector := range shows {
			if shown := tab.Text(selector); !strings.Contains(shown, hostileText) || strings.Contains(shown, "\u202e") {
				t.Errorf("%s shows %q", selector, shown)
			}
		}
		same(t, "the images and script links", tab.Count(`main img, main a[href^="javascript"]`), 0)
	}
	tab.Go(views.ScanURL(scanned.ID) + "?state=all")
	tab.Fill("#reason", hostileText+"\u202e")
	tab.keys("\x1b5\rk")
	harmless("#rows b", "#rows small", "#finding-title", "#message", "#path", "#snippet", ".facts", ".wb-steps", "#help", "#history")
	same(t, "the Markdown that is kept", tab.Text("#help strong"), "Bold")
	if link := tab.href("#forge a"); !strings.HasPrefix(link, "https://github.com/example/shop/blob/abc123/%22%3E") || !strings.HasSuffix(link, ".js#L1") {
		t.Errorf("the forge link is %s", link)
	}
	tab.pickFrom("rule", "rule=")
	harmless(".wb-chip")
	tab.keys("g")
	harmless("#rows b")
	tab.Go(views.ScanURL(scanned.ID) + "/coverage")
	harmless("#coverage")

	dependency := fmt.Sprintf(`{"matches": [{"vulnerability": {"id": %[1]q, "severity": "High", "dataSource": "javascript:alert(1)",
		"fix": {"versions": [%[1]q], "state": "fixed"}}, "artifact": {"name": %[1]q, "version": %[1]q, "type": %[1]q}}]}`, hostileText)
	tab.Go(views.ScanURL(site.scanOf("shop", "format=grype", []byte(dependency)).ID))
	harmless(".facts dd:nth-of-type(1)", ".facts dd:nth-of-type(2)", ".wb-references")

	for _, unit := range []string{`"`, "1 x;\n", "word "} {
		text := strings.Repeat(unit, 8000/len(unit))
		address := views.ScanURL(site.scanOf("shop", "commit=abc123", reportOf(t, text, strings.Repeat(text, 4), 51)).ID)
		if size := len(tab.fetched(address)); size > 100_000 {
			t.Errorf("a page of findings full of %q has %d bytes", unit, size)
		}
		tab.Go(address)
	}
	tab.Inspect("long-texts")
}

func TestOnlyReviewersDecideAndOnlyMaintainersDelete(t *testing.T) {
	site := startWithShop(t)
	apptest.Check(t, site.CreateProject("other"))
	scanned := site.scanNamed("a1")
	page, id := views.ScanURL(scanned.ID), site.findingsOf(scanned, "")[0].ID
	post := func(tab *Tab, address string) int {
		form := map[string]string{"finding": fmt.Sprint(id, " 1"), "scope": "finding", "state": "ignore", "reason": "Mine", "revision": "1"}
		return Eval[int](tab, `fetch(%s, {method: "POST", body: new URLSearchParams(%s)}).then((response) => response.status)`, address, form)
	}
	for _, role := range []string{"viewer", "submitter"} {
		tab := site.Invite("", "shop", role)
		tab.Go(page)
		same(t, "the "+role+"'s finding", tab.Text("#message"), "a1")
		same(t, "the "+role+"'s controls", tab.Count("#decision, #rows input, [href$=delete], [href$=reapply]"), 0)
		for _, action := range []string{"/decide", "/undo", "/reapply", "/delete"} {
			same(t, "the answer to a "+role+"'s "+action, post(tab, page+action), 403)
		}
	}
	stranger := site.Invite("", "other", "maintainer")
	for _, below := range []string{"", "/events", "/changes", "/rules", "/others", "/coverage", "/components", "/sbom", "/export?format=csv", "/reapply", "/reapply/offer", "/delete"} {
		same(t, "a stranger's "+below, stranger.Go(page+below), 404)
	}
	same(t, "a stranger's finding", stranger.Go(fmt.Sprint("/findings/", id)), 404)
	same(t, "a stranger's decision", post(stranger, page+"/decide"), 404)
	site.expectDecisions(scanned)

	site.Admin.Go(page + "/delete")
	site.Admin.Fill("#reason", "Wrong project")
	site.Admin.Follow("#delete")
	same(t, "the deleted scan", site.Admin.Go(page), 404)
}
