package watch_test

import (
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/testkit/apptest"
)

// After its recheck, a scan stands on the default branch for its SBOM alone. Its matches still stand for
// a retired release, which does not make them the branch's.
func TestAReleasesFindingsAreNoBaseline(t *testing.T) {
	w := newWorld(t)
	released := apitype.Submission{Branch: "main", Release: "v1"}
	w.update(leftPad)
	w.push(released, "npm/left", "npm/right")
	apptest.Check(t, w.Standing.RetireRelease(t.Context(), operator, "shop", "v1"))
	withdrawn := leftPad
	withdrawn.Withdrawn = true
	w.update(withdrawn)
	w.equal("rechecks", w.rechecks(), 1)
	w.equal("fixed", w.push(released, "npm/left", "npm/right").Changes.Fixed, 0)
}
