package db_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var (
	statement = regexp.MustCompile("(?s)`-- name: (\\w+) :\\w+\n(.*?)`")
	// wholeTable matches a pass over one of the tables that grow with every scan or decision.
	wholeTable = regexp.MustCompile(`Seq Scan on (findings|finding_decisions|decisions|standing_decisions|components|rules|facets|scans|jobs|advice)\b`)
)

// Prepared statements settle on a generic plan. With sequential scans off, as in the pool, it has one only where no index can serve.
func TestEveryQueryCanUseAnIndexUnderAGenericPlan(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx := t.Context()
	conn, err := pgtest.Pool(t).Acquire(ctx)
	check(err)
	defer conn.Release()
	_, err = conn.Exec(ctx, "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off")
	check(err)
	files, err := filepath.Glob("*.sql.go")
	check(err)
	planned := 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		check(err)
		for _, match := range statement.FindAllStringSubmatch(string(source), -1) {
			name := strings.ToLower(match[1])
			prepared, err := conn.Conn().Prepare(ctx, name, match[2])
			check(err)
			explain := "EXPLAIN (COSTS OFF) EXECUTE " + name
			if n := len(prepared.ParamOIDs); n > 0 {
				explain += fmt.Sprintf("(%sNULL)", strings.Repeat("NULL, ", n-1))
			}
			rows, _ := conn.Query(ctx, explain, pgx.QueryExecModeSimpleProtocol)
			lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
			check(err)
			if plan := strings.Join(lines, "\n"); wholeTable.MatchString(plan) {
				t.Errorf("%s reads a whole table:\n%s", match[1], plan)
			}
			planned++
		}
	}
	if planned == 0 {
		t.Error("found no queries")
	}
}
