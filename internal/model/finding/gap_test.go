package finding_test

import (
	"fmt"
	"testing"

	"vaglio/internal/model/finding"
)

func TestOnlyAGapsOwnNameOrAFolderAboveItAcceptsIt(t *testing.T) {
	for accepted, want := range map[string]finding.Outcome{
		"no_lock_file:apps/web/package.json": finding.Covered,
		"no_lock_file:apps/web/*":            finding.Covered,
		"no_lock_file:apps/*":                finding.Covered,
		"no_lock_file:*":                     finding.Covered,
		"no_lock_file:package.json":          finding.Partial,
		"no_lock_file:apps/w*":               finding.Partial,
		"no_exact_version:*":                 finding.Partial,
	} {
		c := finding.Coverage{Outcome: finding.Covered, Gaps: []finding.Gap{{Name: "no_lock_file:apps/web/package.json"}}}
		if c.SettleGaps([]string{finding.GapKey(accepted)}); c.Outcome != want || c.Gaps[0].Accepted != (want == finding.Covered) {
			t.Errorf("accepting %s gives %+v", accepted, c)
		}
	}
}

func TestAnOpenGapIsNeverHiddenByManyAcceptedOnes(t *testing.T) {
	c := finding.Coverage{Outcome: finding.Covered}
	for i := range 1000 {
		c.Gaps = append(c.Gaps, finding.Gap{Name: fmt.Sprintf("no_lock_file:examples/%d/package.json", i)})
	}
	c.Gaps = append(c.Gaps, finding.Gap{Name: "no_lock_file:package.json"})
	c.SettleGaps([]string{finding.GapKey("no_lock_file:examples/*")})
	if open := c.OpenGaps(); c.Outcome != finding.Partial || len(c.Gaps) != 101 || len(open) != 1 || open[0].Name != "no_lock_file:package.json" {
		t.Errorf("%s with %d gaps, of which these are open: %v", c.Outcome, len(c.Gaps), open)
	}
}
