package browser

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/synthetic"
)

// hostileText runs a script, which fails the test, wherever it is taken for HTML.
const hostileText = `"><img src=x onerror=alert(1)>`

// syntheticReport has that many findings: critical, high, medium and low in turn.
func syntheticReport(t *testing.T, findings int) []byte {
	t.Helper()
	var report bytes.Buffer
	apptest.Check(t, synthetic.Write(&report, "sarif", findings, uint64(findings), ""))
	return report.Bytes()
}

func fileWith(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	apptest.Check(t, os.WriteFile(path, content, 0o644))
	return path
}

// startWithShop starts a site that has a project named shop.
func startWithShop(t *testing.T, arguments ...string) *Site {
	t.Helper()
	site := Start(t, arguments...)
	apptest.Check(t, site.CreateProject("shop"))
	return site
}

func (s *Site) scanOf(project, query string, report []byte) apitype.Scan {
	s.t.Helper()
	done, err := s.Scan(project, query, bytes.NewReader(report))
	apptest.Check(s.t, err)
	return done
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}
