package browser

import (
	"bytes"
	"testing"

	"vaglio/internal/model/gate"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/testkit/osvtest"
)

func TestANewAdvisoryReachesAGreenProject(t *testing.T) {
	site := startWithShop(t)
	_, err := site.Operate("advisories", "import", osvtest.File(t, mirror.Lodash))
	apptest.Check(t, err)
	scan := func(branch string) gate.Outcome {
		ended, err := site.Scan("shop", "branch="+branch, bytes.NewReader(mirror.SBOM("npm/left")))
		apptest.Check(t, err)
		return ended.Gate.Outcome
	}
	same(t, "the gate at first", scan("main"), gate.Pass)
	tab := site.Invite("ada", "", "admin")
	tab.Go("/projects/shop/settings")
	tab.Click("[name=only_new]")
	tab.Follow("form:has([name=only_new]) button.primary")

	worst := osvtest.Advisory{ID: "TEST-JS-9", Ecosystem: "npm", Package: "left", Fixed: "1.0.7", Vector: "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:C/C:H/I:H/A:H"}
	_, err = site.Operate("advisories", "import", osvtest.File(t, mirror.Lodash, worst))
	apptest.Check(t, err)
	same(t, "a bystander's gate", scan("readme"), gate.Pass)
	tab.Go("/admin/advisories")
	tab.WaitText("#advisory-data", "changes the findings of 1.")
	apptest.Eventually(t, "the recheck has ended", func() bool {
		tab.Go("/projects/shop/upgrades")
		return tab.Count("#upgrades") > 0
	})
	tab.WaitText("#upgrades", "1.0.7")
	tab.Inspect("upgrades")
	tab.Go("/projects/shop")
	tab.WaitText("main", "1 critical finding; the policy allows none.")
}
