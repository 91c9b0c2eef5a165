package browser

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"testing"
	"testing/fstest"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"vaglio/internal/model/apitype"
	"vaglio/internal/testkit/apptest"
)

// shownScan waits for the end of the scan whose page the tab was sent to.
func (t *Tab) shownScan() apitype.Scan {
	t.site.t.Helper()
	t.Until(`location.pathname.startsWith("/scans/")`)
	var id int64
	_, err := fmt.Sscanf(t.Address(), "/scans/%d", &id)
	apptest.Check(t.site.t, err)
	done, err := t.site.Wait(id)
	apptest.Check(t.site.t, err)
	return done
}

func TestSubmitReports(t *testing.T) {
	site := startWithShop(t, "--max-upload", "20MiB")
	tab := site.Invite("", "shop", "submitter")
	tab.Go("/projects/shop/submit?branch=topic&commit=not+a+commit")
	same(t, "the folder choices of a project without one", tab.Count("[value=folder]"), 0)
	tab.Click("#submit button.primary")
	tab.WaitText("#submit-problem", "one or more reports")
	tab.Choose("[name=files]", fileWith(t, "huge.sarif", make([]byte, 21<<20)))
	tab.Click("#submit button.primary")
	tab.WaitText("#toasts", "--max-upload")
	tab.Click("[data-dismiss]")
	tab.Click(".chosen-files button")

	tab.Choose("[name=files]", fileWith(t, hostileText+".sarif", syntheticReport(t, 5000)), fileWith(t, "b.sarif", syntheticReport(t, 3)))
	tab.WaitText(".chosen-files", hostileText)
	tab.Click("#submit button.primary")
	tab.WaitText("#submit-problem", "A commit is its id")
	tab.Click(".for-report summary")
	tab.Inspect("submit")

	tab.Fill("#commit", "abc123")
	slow := func(bytesPerSecond float64) {
		_, err := chromedp.Call(tab.Context, network.EmulateNetworkConditionsByRule, network.EmulateNetworkConditionsByRuleParams{
			MatchedNetworkConditions: []*network.Conditions{{UploadThroughput: bytesPerSecond, DownloadThroughput: -1}},
		})
		apptest.Check(t, err)
	}
	slow(20_000)
	tab.Click("#submit button.primary")
	tab.Until(`((bar) => bar.checkVisibility() && bar.value > 0 && bar.value < 1)(document.querySelector("progress"))`)
	slow(-1)
	done := tab.shownScan()
	same(t, "the scan", fmt.Sprint(done.Status, done.Summary.Total, done.Branch, " ", done.Commit), "completed5003topic abc123")

	tab.Go("/projects/shop/submit")
	for _, findings := range []int{2, 1} {
		Eval[bool](tab, `((files) => {
			files.items.add(new File([%s], "dropped.sarif"));
			return document.body.dispatchEvent(new DragEvent("drop", {dataTransfer: files, bubbles: true, cancelable: true}));
		})(new DataTransfer())`, string(syntheticReport(t, findings)))
	}
	tab.Click("#submit button.primary")
	same(t, "the findings of two reports dropped one after the other", tab.shownScan().Summary.Total, 3)
	tab.Go("/projects/shop")
	same(t, "the scans", tab.Count("#scans tbody tr"), 2)
	tab.WaitText("#scans", "<img src=x")
}

func TestSubmitWithoutScripts(t *testing.T) {
	site := startWithShop(t)
	tab := site.Admin
	tab.WithoutScripts()
	tab.Go("/projects/shop/submit")
	same(t, "htmx", Eval[string](tab, `typeof htmx`), "undefined")
	tab.Fill("#branch", "topic")
	tab.Follow("#submit button.primary")
	tab.WaitText("#submit-problem", "one or more reports")
	tab.Choose("[name=files]", fileWith(t, "nothing.jsonl", nil))
	tab.Click(".for-report summary")
	tab.Fill("#format", "trufflehog")
	tab.Click("[name=allow_empty]")
	tab.Follow("#submit button.primary")
	done := tab.shownScan()
	same(t, "the scan", string(done.Status)+" "+done.Branch, "completed topic")
}

func TestSubmitSource(t *testing.T) {
	files, folder := fstest.MapFS{"notes.txt": {Data: []byte("Nothing to see.\n")}}, t.TempDir()+"/shop"
	apptest.Check(t, os.CopyFS(folder, files))
	site := Start(t, folder)
	tab := site.Admin
	same(t, "the input of the scan that the first admin lands on", tab.shownScan().Input, "folder")

	tab.Go("/projects/shop/submit")
	tab.Click("[value=folder]")
	tab.Fill("#folder", t.TempDir())
	tab.Click("#submit button.primary")
	tab.Wait("[data-code=folder_not_allowed]")
	tab.Inspect("submit-folder")
	tab.Fill("#folder", folder)
	tab.Click("#submit button.primary")
	done := tab.shownScan()
	same(t, "the folder's scan", done.Input+" "+string(done.Status), "folder completed")

	files["server.js"] = &fstest.MapFile{Data: []byte("eval(req.body.x)\n")}
	tab.Go("/projects/shop/submit")
	tab.Choose("[name=files]", fileWith(t, "source.zip", zipped(t, files)))
	tab.Wait("[value=archive]:checked")
	tab.Click("#submit button.primary")
	done = tab.shownScan()
	same(t, "the archive's scan", done.Input+" "+string(done.Status), "archive completed")
	tab.WaitText("#scope", "No engine analysed the code in: JavaScript.")
	tab.Go("/projects/shop")
	tab.WaitText("#scans", "JavaScript not analysed")

	reports := fstest.MapFS{"out/a.sarif": {Data: syntheticReport(t, 2)}, "out/b.sarif": {Data: syntheticReport(t, 3)}}
	tab.Go("/projects/shop/submit?input=archive")
	tab.Choose("[name=files]", fileWith(t, "artifact.zip", zipped(t, reports)))
	tab.Wait("[value=report]:checked")
	tab.Click("#submit button.primary")
	done = tab.shownScan()
	same(t, "the scan of a zip of reports", fmt.Sprint(done.Input, " ", done.Summary.Total), "report 5")
}

func zipped(t *testing.T, files fstest.MapFS) []byte {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	apptest.Check(t, writer.AddFS(files))
	apptest.Check(t, writer.Close())
	return archive.Bytes()
}
