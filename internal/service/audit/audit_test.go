package audit_test

import (
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/service/audit"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestEventsFollowTheirTransactionAndNeverChange(t *testing.T) {
	pool, ctx := pgtest.Pool(t), t.Context()
	for _, outcome := range []error{errors.New("the act failed"), nil} {
		err := postgres.InTx(ctx, pool, func(tx pgx.Tx) error {
			if err := audit.Record(ctx, db.New(tx), audit.Event{Action: "scan.delete", Detail: "a\x00b\nc\x1bd\xff"}); err != nil {
				return err
			}
			return outcome
		})
		if !errors.Is(err, outcome) {
			t.Fatal(err)
		}
	}
	for _, statement := range []string{"UPDATE audit_events SET detail = ''", "DELETE FROM audit_events", "TRUNCATE audit_events"} {
		if _, err := pool.Exec(ctx, statement); err == nil {
			t.Errorf("%s succeeded", statement)
		}
	}
	var details string
	if err := pool.QueryRow(ctx, "SELECT string_agg(detail, '|') FROM audit_events").Scan(&details); err != nil || details != "a b c d\uFFFD" {
		t.Errorf("the log holds %q, %v", details, err)
	}
}
