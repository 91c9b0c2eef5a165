package review_test

import (
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
)

func TestAListThatADeletionOvertakesIsNoCleanList(t *testing.T) {
	for name, deletion := range map[string]string{
		"with its rows":         "DELETE FROM scans; DELETE FROM findings",
		"whose rows are shared": "DELETE FROM scans",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			scan := w.scan("main", "a b")
			w.decide(scan, 0, finding.FalsePositive)
			tx, err := w.Pool.Begin(t.Context())
			apptest.Check(t, err)
			defer func() { _ = tx.Rollback(t.Context()) }()
			_, err = tx.Exec(t.Context(), "LOCK TABLE findings; "+deletion)
			apptest.Check(t, err)
			answer := make(chan error, 1)
			go func() {
				_, err := w.Review.List(t.Context(), w.reviewer, scan.ID, review.Query{})
				answer <- err
			}()
			apptest.Eventually(t, "the list waits for its rows", func() bool {
				return w.Count("SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'findings'::regclass AND database = (SELECT oid FROM pg_database WHERE datname = current_database())") > 0
			})
			apptest.Check(t, tx.Commit(t.Context()))
			w.refused(<-answer, fault.NotFound)
		})
	}
}
