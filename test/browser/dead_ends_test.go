package browser

import (
	"archive/tar"
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/fstest"

	"vaglio/internal/testkit/apptest"
	"vaglio/views"
)

func TestRefusalsAndFailuresSayWhatToDo(t *testing.T) {
	files, folder := fstest.MapFS{"notes.txt": {Data: []byte("Nothing to see.\n")}}, t.TempDir()+"/shop"
	apptest.Check(t, os.CopyFS(folder, files))
	site := Start(t, folder)
	checkInputThatWouldDoNothing(site)
	checkATarAndAMistypedFolder(site, files, folder)
	checkFailuresOnAPhone(site)
	checkTheJobsAndTheAuditLog(site)
}

func checkInputThatWouldDoNothing(site *Site) {
	tab := site.Admin
	tab.Go("/projects/shop/settings")
	for pattern, advice := range map[string]string{`vendor\key.pem`: "Separate folders with /", "vendor, docs": "without commas", "!key.pem": "cannot be negated"} {
		tab.Fill("[name=exclusions]", pattern)
		tab.Follow("#settings button.primary")
		tab.WaitText("[role=alert]", advice)
	}
	tab.WaitText("#delete", "An empty project returns")

	tab.Go("/projects")
	tab.Click("main .menu summary")
	tab.Fill("main .menu [name=name]", "Shop")
	tab.Follow("main .menu button.primary")
	tab.WaitText("[role=alert]", "There is already a project named shop")

	tab.Go(views.ScanURL(site.scanNamed("a1").ID))
	tab.keys("4For ever.")
	tab.Fill("[name=expires]", "9999-12-31")
	tab.use("#save")
	tab.WaitText("#refusal", "Leave it out for a decision that never ends")
}

func checkATarAndAMistypedFolder(site *Site, files fstest.MapFS, folder string) {
	t, tab := site.t, site.Admin
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	apptest.Check(t, writer.AddFS(files))
	apptest.Check(t, writer.Close())
	tab.Go("/projects/shop/submit")
	tab.Choose("[name=files]", fileWith(t, "source.tar", archive.Bytes()))
	tab.Click("#submit button.primary")
	same(t, "the input of a .tar", tab.shownScan().Input, "archive")
	tab.Follow("#again")
	tab.Wait("[value=archive]:checked")

	tab.Click("[value=folder]")
	tab.Fill("#folder", folder+"p")
	tab.Click("#submit button.primary")
	tab.WaitText("[data-code=folder_not_allowed]", "Check its spelling. The allowed folders are "+folder+".")
	tab.Fill("#folder", folder+"/absent")
	tab.Click("#submit button.primary")
	tab.WaitText("#gate", "There is no folder")
}

// expectOnScreen waits for an element with that text, and checks that no scrolling is needed to read it.
func (t *Tab) expectOnScreen(selector, text string) {
	t.site.t.Helper()
	t.WaitText(selector, text)
	same(t.site.t, "whether "+text+" is on screen", Eval[bool](t, `((box) => box.left >= 0 && box.right <= innerWidth && box.top >= 0 && box.bottom <= innerHeight)(
		[...document.querySelectorAll(%s)].find((e) => e.innerText.includes(%s)).getBoundingClientRect())`, selector, text), true)
}

func checkFailuresOnAPhone(site *Site) {
	t, tab := site.t, site.Admin.NewTab()
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) }))
	t.Cleanup(receiver.Close)
	tab.Resize(narrow, 800)
	tab.Go("/projects/shop/webhooks")
	tab.Fill("[name=name]", "chat")
	tab.Fill("[name=url]", receiver.URL)
	tab.Follow("#webhook-form button.primary")
	tab.Follow("#recent button")
	tab.expectOnScreen("#deliveries .badge", "Failed")

	tab.Go("/admin/advisories")
	tab.Choose("#export", fileWith(t, "all.zip", []byte("Not a zip file.")))
	tab.Follow("form:has(#export) button")
	tab.expectOnScreen("#advisory-jobs .outcome", "not a whole zip file")
}

func checkTheJobsAndTheAuditLog(site *Site) {
	tab, stranger := site.Admin, site.Visitor()
	tab.Go("/admin/jobs?project=shop&kind=webhook")
	tab.WaitText("#jobs", "Webhook job")
	same(site.t, "the links to a kind that is not listed", tab.Count(".filter-menu a[href*='kind=scan']"), 1)

	stranger.Go("/sign-in")
	stranger.SignIn("admin", "not the password")
	for filter, entry := range map[string]string{
		"action=Session.Refuse&actor=ADMIN": "Wrong password", "action=advisories.fail": "advisory_invalid", "project=SHOP": "Set the webhook",
	} {
		tab.Go("/admin/audit?" + filter)
		tab.WaitText("tbody", entry)
	}
	site.configureShop(map[string]any{"exclusions": []string{"vendor"}})
	tab.Go("/admin/audit?action=policy.save")
	tab.Click("tbody summary")
	tab.WaitText("tbody pre", `"vendor"`)
	tab.Inspect("audit-settings")
}
