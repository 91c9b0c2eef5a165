package retention_test

import (
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/service/standing"
	"vaglio/internal/testkit/apptest"
)

func TestRetentionFreesDeadBranchesAsForecast(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.Options{})
	w.Project("shop")
	w.Project("abandoned")
	own, excused := apptest.Finding{Snippet: "only on the branch"}, apptest.Finding{Level: "error", Snippet: "excused on the branch"}
	kept, gone := map[string]int64{}, map[string]int64{}
	gone["the baseline of dead branches"] = w.Scan("shop", "main", lint).ID
	gone["a dead branch's earlier scan"] = w.Scan("shop", "merged", lint).ID
	gone["a dead branch's latest"] = w.Scan("shop", "merged", lint, own).ID
	decided := w.Scan("shop", "decided", lint, excused).ID
	kept["a dead branch's scan with a decision"] = decided
	_, err := w.Review.DecideMatching(t.Context(), auth.Operator(), decided, review.Filter{}, 1, review.Choice{State: finding.Ignore, Reason: "Generated."})
	apptest.Check(t, err)
	kept["a release from a dead branch"] = w.Wait(w.Submit("shop", apitype.Submission{Branch: "hotfix", Release: "v1"}, apptest.SARIF(audit)).ID).ID
	kept["an old pipeline of a live branch"] = w.Scan("shop", "live", audit).ID
	kept["the baseline of the default branch's latest"] = w.Scan("shop", "main", lint).ID
	kept["the default branch's latest"] = w.Scan("shop", "main", lint).ID
	kept["an abandoned project's default branch"] = w.Scan("abandoned", "main", lint).ID
	kept["a branch that the default one has not passed"] = w.Scan("abandoned", "last-work", lint).ID
	w.Exec(passTwoDays)
	kept["a live branch's latest"] = w.Scan("shop", "live", lint).ID

	forecast, err := w.Admin.Storage(t.Context(), auth.Operator(), 1)
	apptest.Check(t, err)
	if shop := forecast.Projects[0]; shop.Project != "shop" || shop.FreedScans != len(gone) || shop.FreedBytes <= 0 || shop.FreedBytes >= shop.Bytes ||
		forecast.All.FreedBytes != shop.FreedBytes || forecast.All.Scans != len(kept)+len(gone) || forecast.All.Bytes > forecast.Bytes {
		t.Errorf("the forecast is %+v", forecast)
	}
	sweep(t, w, kept, gone)
	if after, err := w.Admin.Storage(t.Context(), auth.Operator(), 1); err != nil || after.All.FreedScans != 0 || after.All.FreedBytes != 0 {
		t.Errorf("after retention the forecast is %+v, %v", after, err)
	}
	if n := w.Count("SELECT count(*) FROM findings WHERE snippet = $1", own.Snippet); n != 0 {
		t.Error("the text of the dead branch's own finding is still stored")
	}
	for subject, want := range map[standing.Subject]gate.Outcome{{Branch: "merged"}: gate.Incomplete, {Branch: "live"}: gate.Pass, {Release: "v1"}: gate.Pass, {}: gate.Pass} {
		if judged, err := w.Standing.Gate(t.Context(), auth.Operator(), "shop", subject); err != nil || judged.Outcome != want {
			t.Errorf("the gate of %+v is %s, not %s: %v", subject, judged.Outcome, want, err)
		}
	}

	// A late merge still brings the dead branch's decision along.
	_, err = w.Projects.TurnOnAutoReapply(t.Context(), auth.Operator(), "shop")
	apptest.Check(t, err)
	if merged := w.Scan("shop", "main", lint, excused); merged.Gate.Outcome != gate.Pass {
		t.Errorf("after the merge the gate is %+v", merged.Gate)
	}
}
