package browser

import (
	"fmt"
	"strings"
	"testing"

	"vaglio/internal/testkit/apptest"
	"vaglio/views"
)

func TestTriageFollowsTheSortByThreat(t *testing.T) {
	site := startWithShop(t)
	var matches []string
	for n := range 5 {
		matches = append(matches, fmt.Sprintf(`{"vulnerability": {"id": "CVE-2030-100%d", "severity": "High"}, "artifact": {"name": "p%[1]d", "version": "1", "type": "npm"}}`, n))
	}
	scanned := site.scanOf("shop", "branch=main", []byte(`{"descriptor": {"name": "grype"}, "matches": [`+strings.Join(matches, ",")+`]}`))
	for name, content := range map[string]string{
		"kev.json": `{"vulnerabilities": [{"cveID": "CVE-2030-1002"}]}`,
		"epss.csv": "cve,epss\nCVE-2030-1000,0.3\nCVE-2030-1001,0.1\nCVE-2030-1003,0.9\nCVE-2030-1004,0.2\n",
	} {
		_, err := site.Operate("advisories", "import", fileWith(t, name, []byte(content)))
		apptest.Check(t, err)
	}
	tab := site.Admin
	tab.Go(views.ScanURL(scanned.ID))
	tab.pickFrom("sort", "sort=exploited")
	tab.WaitText("#detail", "according to CISA")
	tab.Inspect("sorted-findings")
	tab.keys("j5Not used.\r")
	tab.WaitText("#detail", "30.0%")

	tab.Go(views.InboxPath)
	tab.pickFrom("sort", "sort=epss")
	tab.WaitText("#detail", "30.0%")
	tab.Inspect("sorted-inbox")
	tab.keys("j5Not used.\r")
	tab.WaitText("#detail", "10.0%")
}
