package browser

import (
	"testing"

	"vaglio/internal/testkit/advisortest"
	"vaglio/views"
)

func TestPagesClaimOnlyWhatHappened(t *testing.T) {
	site := startWithShop(t)
	member := site.Invite("member", "shop", "reviewer")
	checkADeletedBaseline(site)
	checkADisabledReviewersQuestions(site, member)
	checkMembersThatChangedMeanwhile(site)
}

func checkADeletedBaseline(site *Site) {
	t, tab := site.t, site.Admin
	baseline, later := views.ScanURL(site.scanNamed("a1 b1").ID), views.ScanURL(site.scanNamed("a1").ID)
	tab.Go(baseline + "/delete")
	tab.WaitText(".notice", "the baseline of 1 later scan")
	tab.Fill("[name=reason]", "A mistake")
	tab.Follow("main button.danger")
	tab.Go(later)
	tab.Click("#menu-compare summary")
	tab.WaitText("#menu-compare", "scan 1, since deleted")
	same(t, "the comparisons with the deleted scan", tab.Count("#menu-compare a[href*='against=1']"), 0)
	tab.Go(later + "/coverage")
	tab.WaitText("main", "Scan 1, since deleted")
	same(t, "the links to the deleted scan", tab.Count("a[href='"+baseline+"']"), 0)
}

func checkADisabledReviewersQuestions(site *Site, member *Tab) {
	t, tab, release := site.t, site.Admin, make(chan struct{})
	model := advisortest.Start(t, advisortest.After(release, advisortest.Advise("true_positive")))
	tab.Go("/admin/advisor")
	tab.Fill("[name=url]", "ftp://127.0.0.1/v1")
	tab.Fill("[name=model]", advisortest.Model)
	tab.Fill("[name=key]", site.Password)
	tab.Follow("#endpoint button.primary")
	tab.Wait("[name=key]:invalid")
	tab.Fill("[name=url]", model.URL)
	tab.Fill("[name=key]", site.Password)
	tab.Follow("#endpoint button.primary")

	// A worker has two questions open at a time, so the third waits.
	member.Go(advisedSite{scanID: site.scanNamed("a1 b1 c1").ID}.previewPath(3))
	member.Follow("main button.primary")
	batch := member.Address()
	model.Await(2)
	tab.Go("/admin/users")
	tab.Follow("[data-user=member] [value=disable]")
	close(release)
	tab.Go(batch)
	tab.WaitText("main", "Nothing was sent.")
	same(t, "the questions that were sent", len(model.Requests()), 2)
}

func checkMembersThatChangedMeanwhile(site *Site) {
	t, tab, stale := site.t, site.Admin, site.Admin.NewTab()
	stale.Go("/projects/shop/members")
	tab.Go("/projects/shop/members")
	tab.Fill("#user", "member")
	tab.Click("#add-member [value=viewer]")
	tab.Follow("#add-member button")
	tab.WaitText("[role=alert]", "is already a reviewer")
	tab.Follow("[data-user=member] [name=remove]")
	stale.Follow("[data-user=member] button")
	stale.WaitText("[role=alert]", "was removed meanwhile")
	same(t, "the members", stale.Count("tr[data-user]"), 0)
	same(t, "the name in the form that adds a member", stale.Value("#user"), "")
}

func TestOpenPagesFollowScansThatArriveLater(t *testing.T) {
	site := startWithShop(t)
	project, projects, status := site.Admin, site.Admin.NewTab(), site.Admin.NewTab()
	site.scanNamed("")
	project.Go("/projects/shop")
	project.Wait("#standing[data-outcome=pass]")
	projects.Go("/projects")
	status.Go("/admin/status")
	Eval[string](status, `document.querySelector("#workers h2").textContent = "Outdated"`)

	site.scanNamed("a1")
	project.Wait("#standing[data-outcome=fail]")
	same(t, "the trend's bars", project.Count("#trend svg > a"), 2)
	projects.WaitText("#projects", "Fail")
	status.WaitText("#workers h2", "Worker")

	// A poll leaves an open menu alone.
	project.Click("#standing summary")
	site.scanNamed("")
	Eval[bool](project, `new Promise((done) => document.addEventListener("htmx:afterRequest", () => done(true)))`)
	project.Wait("#standing[data-outcome=fail] .menu[open]")
	project.Click("#standing summary")
	project.Wait("#standing[data-outcome=pass]")
}
