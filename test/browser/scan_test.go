package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"vaglio/internal/testkit/apptest"
	"vaglio/views"
)

// heldEngine reports what is in a folder's file "report", once the test has put it there.
const heldEngine = `
[[engine]]
name = "held"
command = ["sh", "-c", "until [ -e $0/report ]; do sleep 0.1; done; cat $0/report", %[1]q, "{source}"]
read = [%[1]q]
`

func TestAScanIsWatchedFromSubmissionToItsSBOM(t *testing.T) {
	folder, outbox := t.TempDir()+"/shop", t.TempDir()
	apptest.Check(t, os.CopyFS(folder, fstest.MapFS{"requirements.txt": {Data: []byte("flask==2.0.1\nrequests==2.25.0\n")}}))
	site := Start(t, folder, "--engines", fileWith(t, "engines.toml", fmt.Appendf(nil, heldEngine, outbox)))
	tab := site.Admin
	tab.Go(views.ScanURL(1))
	tab.WaitText("#progress", "held running")
	tab.Follow("#cancel")
	tab.WaitText("#scan-body", "The scan was cancelled")
	tab.Wait("#gate[data-outcome=incomplete]")
	tab.Inspect("scan-cancelled")

	tab.Follow("#again")
	same(t, "the page after running again", tab.Address(), views.ScanURL(2))
	tab.WaitText("#progress", "held running")
	tab.Go(tab.Address())
	tab.Until(`document.querySelector("[data-elapsed]").innerText !== %s`, tab.Text("[data-elapsed]"))
	tab.Inspect("scan-running")
	plain := tab.NewTab()
	plain.WithoutScripts()
	plain.Go(tab.Address())

	Eval[bool](tab, `window.neverReloaded = true`)
	apptest.Check(t, os.WriteFile(filepath.Join(outbox, "draft"), apptest.SARIF(named("a1 a2")...), 0o644))
	apptest.Check(t, os.Rename(filepath.Join(outbox, "draft"), filepath.Join(outbox, "report")))
	// Nothing has given this server advisories.
	tab.WaitText("#status", "Partial")
	tab.WaitText("#rows", "a2")
	plain.WaitText("#rows", "a2")
	plain.Close()
	tab.keys("5noise\r")
	tab.expectRows("a2")

	apptest.Check(t, site.Stop())
	apptest.Check(t, site.Resume())
	scanned, err := site.Wait(2)
	apptest.Check(t, err)
	site.decideElsewhere(scanned, 1, "fixed", "After the restart")
	tab.WaitText("#rows", "Fixed")
	same(t, "the page being the first one", Eval[bool](tab, `window.neverReloaded`), true)
	tab.use("#refresh")
	tab.expectRows("")

	if sbom := tab.fetched(tab.href("#sbom")); !strings.Contains(sbom, `"CycloneDX"`) || !strings.Contains(sbom, "pkg:pypi/flask@2.0.1") {
		t.Errorf("the SBOM is %.300s", sbom)
	}
	tab.Follow("#gate a")
	tab.WaitText("#coverage", "How to mend it")
	tab.Inspect("coverage")
	tab.Follow(".tabs [href$=components]")
	tab.Fill("[name=q]", "flask")
	tab.Follow("[role=search] button")
	same(t, "the components found", tab.Count("#components tr"), 1)
	tab.Inspect("components")
}

func TestAnUploadThatFailsSaysWhyAndCanBeSentAgain(t *testing.T) {
	site := startWithShop(t)
	tab := site.Admin
	tab.Go("/projects/shop/submit")
	tab.Choose("[name=files]", fileWith(t, "notes.txt", []byte("Not a report.")))
	tab.Fill("#branch", "topic")
	tab.Follow("#submit button.primary")
	tab.WaitText("#failure", "report_unknown")
	tab.WaitText("#scan-body", "The scan failed")
	tab.Inspect("scan-failed")

	tab.Follow("#again")
	same(t, "the branch offered", tab.Value("#branch"), "topic")
	tab.Choose("[name=files]", fileWith(t, "lint.sarif", apptest.SARIF(named("a1")...)))
	tab.Follow("#submit button.primary")
	tab.WaitText("#status", "Completed")
	tab.WaitText("#rows", "a1")
}
