package review_test

import (
	"encoding/json"
	"testing"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/review"
)

func TestAnExpiryPastTheYear9999IsRefusedAndAStoredOneIsReadable(t *testing.T) {
	w := newWorld(t)
	s := w.scan("main", "a")
	late := time.Date(9999, time.December, 31, 23, 59, 59, 0, time.FixedZone("", -5*3600))
	choice := review.Choice{State: finding.AcceptedRisk, Reason: "For good.", ExpiresAt: &late}
	_, err := w.Review.Decide(t.Context(), w.reviewer, expected(w.list(s, "")[0]), choice)
	w.refused(err, fault.InvalidRequest)

	choice.ExpiresAt = new(time.Now().Add(time.Hour))
	w.choose(s, 0, choice)
	// An earlier version stored such a row.
	w.Exec("ALTER TABLE decisions DISABLE TRIGGER append_only")
	w.Exec("UPDATE decisions SET expires_at = $1", late)
	listed := w.list(s, "")
	if _, err := json.Marshal(listed); err != nil || listed[0].Decision.ExpiresAt.UTC().Year() != 9999 {
		t.Errorf("it expires at %v, and writing it gave %v", listed[0].Decision.ExpiresAt, err)
	}
}
