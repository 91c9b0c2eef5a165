package publish_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/service/scan"
	"vaglio/internal/testkit/apptest"
)

// shipment is one project whose pushes each have a report with one rule, and an SBOM with one package.
type shipment struct {
	*apptest.World
	t *testing.T
}

func newShipment(t *testing.T) shipment {
	t.Parallel()
	s := shipment{apptest.New(t, apptest.Options{}), t}
	s.Project("shop")
	return s
}

func (s shipment) push(commit, help, version string) int64 {
	sbom := fmt.Sprintf(`{"bomFormat":"CycloneDX","specVersion":"1.6","components":[{"type":"library","name":"left","version":%q,"purl":"pkg:npm/left@%[1]s"}]}`, version)
	return s.Wait(s.Submit("shop", apitype.Submission{Branch: "main", Commit: commit}, apptest.SARIF(apptest.Finding{Help: help}), []byte(sbom)).ID).ID
}

// expect checks all that a reader gets of a scan's rule and package.
func (s shipment) expect(id int64, commit, help, version string) {
	s.t.Helper()
	ctx, admin := s.t.Context(), auth.Operator()
	page, err := s.Review.List(ctx, admin, id, review.Query{})
	check(s.t, err)
	detail, err := s.Review.Get(ctx, admin, page.Items[0].ID)
	check(s.t, err)
	components, err := s.Scans.Components(ctx, admin, id, scan.ComponentQuery{})
	check(s.t, err)
	file, err := s.Scans.SBOM(ctx, admin, id)
	check(s.t, err)
	defer file.Close()
	sbom, err := io.ReadAll(file)
	check(s.t, err)
	if !strings.Contains(fmt.Sprint(detail), help) || len(components.Items) != 1 || components.Items[0].Version != version ||
		!strings.Contains(string(sbom), commit) || !strings.Contains(string(sbom), "left@"+version) {
		s.t.Errorf("scan %d has %+v, %+v and %s", id, detail, components, sbom)
	}
}

func (s shipment) expectStored(want int) {
	s.t.Helper()
	for _, table := range []string{"rules", "components", "blobs"} {
		if n := s.Count("SELECT count(*) FROM " + table); n != want {
			s.t.Errorf("%s has %d rows, not %d", table, n, want)
		}
	}
}

func (s shipment) delete(id int64) {
	check(s.t, s.Scans.Delete(s.t.Context(), auth.Operator(), id, 1, "Not needed."))
}

func TestRulesAndPackagesAreStoredOnceAndGoWithTheirLastScan(t *testing.T) {
	s := newShipment(t)
	first, second := s.push("aaaaaaa", "Old help.", "1.0.0"), s.push("bbbbbbb", "Old help.", "1.0.0")
	s.expectStored(1)
	s.expect(first, "aaaaaaa", "Old help.", "1.0.0")
	s.delete(first)
	third := s.push("ccccccc", "Old help.", "1.0.0")
	s.expectStored(1)
	if uses, err := s.Scans.Uses(t.Context(), auth.Operator(), "left", 10); err != nil || len(uses) != 1 || uses[0].ScanID != third {
		t.Errorf("package search gives %+v, %v", uses, err)
	}

	fourth := s.push("ddddddd", "New help.", "2.0.0")
	s.expectStored(2)
	s.delete(third)
	s.expect(second, "bbbbbbb", "Old help.", "1.0.0")
	s.delete(second)
	s.expectStored(1)
	s.expect(fourth, "ddddddd", "New help.", "2.0.0")

	s.push("eeeeeee", "New help.", "2.0.0")
	shop, err := s.Projects.Get(t.Context(), auth.Operator(), "shop")
	check(t, err)
	check(t, s.Projects.Delete(t.Context(), auth.Operator(), "shop", shop.Revision, "Not needed."))
	s.expectStored(0)
	if n := s.Count("SELECT count(*) FROM findings"); n != 0 {
		t.Errorf("%d findings outlive their project", n)
	}
}

func TestScanningAgainDoesNotShareADamagedSBOM(t *testing.T) {
	s := newShipment(t)
	s.push("aaaaaaa", "Help.", "1.0.0")
	s.Exec("UPDATE blob_chunks SET data = set_byte(data, 9, 0)")
	s.expect(s.push("bbbbbbb", "Help.", "1.0.0"), "bbbbbbb", "Help.", "1.0.0")
}
