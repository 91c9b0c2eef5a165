package browser

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"vaglio/internal/testkit/apptest"
)

func TestProjectsScansAndTrend(t *testing.T) {
	site := Start(t)
	tab := site.Admin
	tab.Inspect("no-projects")
	tab.Fill("#name", hostileText)
	tab.Follow("#new-project button")
	tab.WaitText("[role=alert]", "letters, digits")
	same(t, "the refused name", tab.Value("#name"), hostileText)
	tab.Fill("#name", "shop")
	tab.Follow("#new-project button")
	tab.WaitText("main", "vaglio scan --project shop")
	tab.Inspect("no-scans")

	for findings := 25; findings >= 0; findings-- {
		site.scanOf("shop", "branch=main&commit=0123456789abcdef", syntheticReport(t, findings))
	}
	branch := hostileText + strings.Repeat("x", 200)
	site.scanOf("shop", "branch="+url.QueryEscape(branch), syntheticReport(t, 3))
	tab.Go("/projects/shop")
	same(t, "the rows of the first page", tab.Count("#scans tbody tr"), 25)
	same(t, "the bars", tab.Count("#trend a"), 20)
	oldest := Eval[string](tab, `document.querySelector("#trend a").ariaLabel`)
	if !strings.HasSuffix(oldest, "gate fail, 5 critical, 5 high, 5 medium, 4 low") {
		t.Errorf("the oldest bar says %q", oldest)
	}
	tab.Inspect("project")
	same(t, "what a long branch pushes out of the table", Eval[int](tab, `((e) => e.scrollWidth - e.clientWidth)(document.querySelector(".table-scroll"))`), 0)
	tab.Follow("[rel=next]")
	same(t, "the rows of the second page", tab.Count("#scans tbody tr"), 2)
	tab.Click(".filter-menu summary")
	tab.Follow(".filter-menu a:nth-child(2)")
	same(t, "the rows of the branch", tab.Count("#scans tbody tr"), 1)
	same(t, "the branch", tab.Text("#scans .wide-only .branch"), branch)

	apptest.Check(t, site.CreateProject(strings.Repeat("long", 25)))
	tab.Go("/projects")
	same(t, "the verdict of the default branch, not of the latest scan", tab.Text("tbody .badge"), "Pass")
	tab.Click("#new-project summary")
	tab.Inspect("projects")
}

func TestPackagesAreFoundOnlyInOnesOwnProjects(t *testing.T) {
	site := startWithShop(t)
	apptest.Check(t, site.CreateProject("other"))
	for _, project := range []string{"shop", "other"} {
		site.scanOf(project, "branch=main", fmt.Appendf(nil, `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[
			{"type":"library","name":%q,"version":"1.3.0","purl":"pkg:npm/left-pad@1.3.0"}]}`, "left-pad"+hostileText))
	}
	site.Admin.Go("/packages")
	site.Admin.Fill("[name=q]", "LEFT-pad")
	site.Admin.Follow(".search-form button")
	same(t, "the admin's rows", site.Admin.Count("tbody tr"), 2)
	site.Admin.WaitText("tbody", hostileText)
	same(t, "the findings of a package that had no advisory data to be matched against", site.Admin.Text("tbody td:last-child"), "Not checked")
	site.Admin.Inspect("packages")
	viewer := site.Invite("", "shop", "viewer")
	viewer.Go("/packages?q=left-pad")
	same(t, "the viewer's rows", viewer.Count("tbody tr"), 1)
}

func TestSettingsConflictKeepsWhatWasTyped(t *testing.T) {
	site := startWithShop(t)
	site.scanOf("shop", "branch=main", syntheticReport(t, 4))
	first, second := site.Admin, site.Admin.NewTab()
	first.Go("/projects/shop/settings")
	second.Go("/projects/shop/settings")
	first.Fill("[name=critical]", "7")
	first.Follow("#settings button")
	first.WaitText("#toasts", "Saved the settings")

	second.Fill("[name=critical]", "1")
	second.Fill("[name=high]", "")
	second.Fill("#exclusions", "vendor\n*.min.js")
	second.Click("[name=allow_reapply]")
	second.Follow("#settings button")
	second.Wait("[data-code=revision_conflict]")
	same(t, "the other's values", strings.Join(strings.Fields(second.Text("#saved-meanwhile dl")), " "),
		"Critical 7 High 0 Let a submission reapply earlier decisions not set Exclusions not set")
	second.Inspect("settings")
	first.Go("/projects/shop/settings")
	same(t, "the limit after the refusal", first.Value("[name=critical]"), "7")

	second.Follow("#settings button")
	second.WaitText("#toasts", "Saved the settings")
	same(t, "the exclusions", second.Value("#exclusions"), "vendor\n*.min.js")
	same(t, "allowing reapply", second.Count("[name=allow_reapply]:checked"), 1)
	second.Go("/projects/shop")
	same(t, "the verdict under the new policy", second.Text("#scans .badge"), "Pass")

	second.Go("/projects/shop/settings")
	second.Fill("#reason", "Moved away")
	second.Fill("#confirm", "shoe")
	second.Follow("#delete button")
	second.WaitText("#delete [role=alert]", "to confirm")
	second.Fill("#confirm", "shop")
	second.Follow("#delete button")
	second.WaitText("#toasts", "Deleted shop")
	same(t, "the deleted project's status", second.Go("/projects/shop"), 404)
}
