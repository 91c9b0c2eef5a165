package review_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
)

func TestTheLatestDecisionThatWasNotTakenBackStands(t *testing.T) {
	type decision struct {
		scan                apitype.Scan
		fingerprint, reason string
	}
	w, random := newWorld(t), rand.New(rand.NewPCG(1, 0))
	scans := []apitype.Scan{w.scan("main", "a b c"), w.scan("main", "a b"), w.scan("main", "b c d"), w.scan("main", "a d")}
	var made []decision
	for step := range 150 {
		i := random.IntN(len(scans))
		s := scans[i]
		switch lot := random.IntN(10); {
		case lot < 4:
			findings := w.list(s, "")
			f, reason := findings[random.IntN(len(findings))], fmt.Sprint("Step ", step)
			_, err := w.Review.Decide(t.Context(), w.reviewer, expected(f), review.Choice{State: finding.Ignore, Reason: reason})
			apptest.Check(t, err)
			made = append(made, decision{s, f.Fingerprint, reason})
		case lot < 9:
			w.undo(s, w.mistake(s))
		default:
			apptest.Check(t, w.Scans.Delete(t.Context(), w.maintainer, s.ID, w.now(s).FindingsRevision, "Not needed."))
			made, scans[i] = slices.DeleteFunc(made, func(d decision) bool { return d.scan.ID == s.ID }), w.scan("main", "a b c d")
		}

		want, got := map[string]string{}, map[string]string{}
		for _, d := range made {
			want[d.fingerprint] = d.reason
		}
		var fingerprint, reason string
		rows, _ := w.Pool.Query(t.Context(), "SELECT encode(uuid_send(fingerprint), 'hex'), reason FROM standing_decisions JOIN decisions ON id = decision_id")
		_, err := pgx.ForEachRow(rows, []any{&fingerprint, &reason}, func() error { got[fingerprint] = reason; return nil })
		if err != nil || !maps.Equal(got, want) {
			t.Fatalf("after step %d stand %v, not %v: %v", step, got, want, err)
		}
	}
}
