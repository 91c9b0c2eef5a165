package browser

import (
	"bytes"
	"fmt"
	"testing"

	"vaglio/internal/model/gate"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/testkit/osvtest"
)

func TestAMaintainerAcceptsAGapAndTakesThatBack(t *testing.T) {
	site := startWithShop(t)
	_, err := site.Operate("advisories", "import", osvtest.File(t, mirror.Lodash))
	apptest.Check(t, err)
	scan := func(want gate.Outcome) string {
		t.Helper()
		ended, err := site.Scan("shop", "branch=main", bytes.NewReader(mirror.SBOM("npm/left", "hackage/aeson")))
		apptest.Check(t, err)
		same(t, "the gate", ended.Gate.Outcome, want)
		return fmt.Sprintf("/scans/%d/coverage", ended.ID)
	}
	coverage := scan(gate.Incomplete)
	reviewer := site.Invite("rita", "shop", "reviewer")
	reviewer.Go(coverage)
	reviewer.WaitText("#gaps", "unmatched_packages:hackage")
	same(t, "a reviewer's buttons", reviewer.Count("#gaps button"), 0)

	tab := site.Invite("mona", "shop", "maintainer")
	tab.Go(coverage)
	tab.Inspect("gaps")
	tab.Fill("#reason", hostileText)
	tab.Follow("#gaps button")
	tab.WaitText("#accepted-gaps", hostileText)
	tab.WaitText("#gaps", "Accepted since")
	coverage = scan(gate.Pass)
	tab.Go("/packages?q=aeson")
	tab.WaitText("tbody", "Not checked")
	tab.Go("/packages?q=left")
	tab.WaitText("tbody", "None")

	tab.Go(coverage)
	tab.Follow("#accepted-gaps button")
	tab.WaitText("#gaps", "Taken back since")
	scan(gate.Incomplete)
}

func TestAnAdminConfirmsSmallerAdvisoryData(t *testing.T) {
	site := startWithShop(t)
	second := mirror.Lodash
	second.ID = "TEST-JS-2"
	_, err := site.Operate("advisories", "import", osvtest.File(t, mirror.Lodash, second))
	apptest.Check(t, err)
	smaller := osvtest.File(t, mirror.Lodash)
	tab := site.Invite("ada", "", "admin")
	tab.Go("/admin/advisories")
	tab.Choose("#export", smaller)
	tab.Follow("#export ~ button")
	tab.WaitText("#advisory-jobs", "npm would shrink from 2 records to 1")
	tab.Wait("#refused-export")
	tab.Inspect("refused advisories")
	tab.Choose("#refused-export", smaller)
	tab.Follow("#confirm-regression button")
	tab.WaitText("#advisory-jobs", "Confirmed by the admin")
}
