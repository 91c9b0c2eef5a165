package osv_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"vaglio/internal/scanner/osv"
)

func TestThreatListsAsPeopleSaveThem(t *testing.T) {
	const listed, scored = "KEV map[CVE-2030-1111:1]", "EPSS map[CVE-2030-1111:0.25]"
	kev := `{"vulnerabilities": [{"notes": "` + strings.Repeat("long ", 300) + `", "cveID": "CVE-2030-1111 "}], "catalogVersion": "1"}`
	for content, want := range map[string]string{
		kev: listed,
		"\xff\xfe" + strings.Join(strings.Split(kev, ""), "\x00") + "\x00": listed,
		kev[:len(kev)-20]:                  "not a whole KEV list",
		`{"id": "TEST-1", "affected": []}`: "OSV records are imported as a zip",
		"#model_version:v1\ncve,percentile,epss\nCVE-2030-1111,0.9,0.25\n": scored,
		"\ufeff\"CVE\", EPSS\r\n CVE-2030-1111 , 0.25\r\n,\r\n":            scored,
		"cve;epss\nCVE-2030-1111;0,25\n":                                   "with commas between",
		"cve,epss\nCVE-2030-1111,0.25\nCVE-30-2,0.5\n":                     "line 3 needs a CVE id",
		"cve,epss\nCVE-2030-1111,25\n":                                     "line 2 needs a CVE id and a score from 0 to 1",
	} {
		pack, _, err := osv.BuildThreats(written(t, []byte(content)), t.TempDir())
		got := fmt.Sprint(err)
		if err == nil {
			stored, _ := os.ReadFile(pack.Path)
			list, _ := osv.ReadThreats(stored)
			got = fmt.Sprint(pack.Ecosystem, " ", list)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%.80q gave %s, want %s", content, got, want)
		}
	}
}
