package browser

import (
	"strings"
	"testing"

	"vaglio/views"
)

func (t *Tab) exportedLines() int {
	t.site.t.Helper()
	return strings.Count(t.fetched(t.href("[href*='format=jsonl']")), "\n")
}

func TestWhatIsGoneShowsInEveryStateAndIsWhatIsExported(t *testing.T) {
	site := startWithShop(t)
	tab, before := site.Admin, site.scanNamed("a1 b1 c1")
	site.decideElsewhere(before, 1, "fixed", "Patched")
	site.decideElsewhere(before, 2, "fixed", "Patched")
	tab.Go(views.ScanURL(site.scanNamed("a1").ID))
	tab.pickFrom("compare", "gone=true")
	tab.expectRows("b1 c1")
	same(t, "the exported lines", tab.exportedLines(), 2)

	tab.Go(strings.Replace(tab.Address(), "state=all", "", 1))
	tab.WaitText(".empty", "Findings in other states")
	tab.use("#other-states")
	tab.expectRows("b1 c1")
}

func TestGroupsLeadToTheirFindingsAndAreWhatIsExported(t *testing.T) {
	site := startWithShop(t)
	report := `{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": [
		{"ruleId": "a", "message": {"text": "nowhere"}},
		{"ruleId": "b", "message": {"text": "somewhere"}, "locations": [{"physicalLocation": {"artifactLocation": {"uri": "a.py"}}}]}]}]}`
	tab, page := site.Admin, views.ScanURL(site.scanOf("shop", "", []byte(report)).ID)
	tab.Go(page + "?group=file")
	tab.use(".wb-into[href*=no_file]")
	tab.expectRows("nowhere")
	tab.WaitText(".wb-chip", "No file")

	tab.Go(page + "?group=package")
	tab.WaitText(".empty", "No packages")
	same(t, "the exported lines", tab.exportedLines(), 0)
}

func TestTheGateAndTheDecisionFormAreNotCutOff(t *testing.T) {
	site := startWithShop(t)
	tab := site.Admin
	tab.Resize(1280, 800)
	tab.Go(views.ScanURL(site.scanNamed("a1").ID))
	const cutOff = `[...document.querySelectorAll(%s)].filter((e) => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1).length`
	Eval[string](tab, `document.querySelector("#gate li a").textContent += " Then scan again with the lock file.".repeat(24)`)
	same(t, "the gate's parts that are cut off", Eval[int](tab, cutOff, "#gate ul, #gate li a"), 0)
	for _, size := range []string{"125%", "150%", "200%"} {
		Eval[string](tab, `document.documentElement.style.fontSize = %s`, size)
		same(t, "the states that are cut off at "+size, Eval[int](tab, cutOff, ".wb-states, .wb-states label"), 0)
		same(t, "whether the severity runs into the row's text at "+size, Eval[bool](tab,
			`document.querySelector("#rows .severity").scrollWidth > parseFloat(getComputedStyle(document.querySelector("#rows a")).gridTemplateColumns) + 1`), false)
	}
}
