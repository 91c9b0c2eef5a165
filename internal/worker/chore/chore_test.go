package chore_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/queue/roster"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/pgtest"
	"vaglio/internal/worker/chore"
	"vaglio/internal/worker/retention"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestChoresKeepTheirOwnPaceAndOutliveFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		eager, failing := 0, 0
		ctx, cancel := context.WithTimeout(t.Context(), 150*time.Second)
		defer cancel()
		chore.Run(ctx, slog.New(slog.NewTextHandler(&log, nil)),
			chore.Chore{Name: "eager", Interval: time.Hour, AtStart: true, Do: func(context.Context) error { eager++; return nil }},
			chore.Chore{Name: "failing", Interval: time.Minute, Do: func(context.Context) error { failing++; return errors.New("broken") }})
		if eager != 1 || failing != 2 || strings.Count(log.String(), "chore=failing error=broken") != 2 {
			t.Errorf("%d and %d runs, want 1 and 2; log: %s", eager, failing, &log)
		}
	})
}

func TestEachChoreDoesItsWork(t *testing.T) {
	for name, test := range map[string]struct {
		prepare func(*apptest.World)
		// left counts what the chore has yet to do.
		left string
	}{
		"expire decisions": {func(w *apptest.World) {
			w.Project("shop")
			first := finding.ID(w.Scan("shop", "main", apptest.Finding{}).ID, 0)
			_, err := w.Review.Decide(t.Context(), auth.Operator(), review.Expected{ID: first, Revision: 1},
				review.Choice{State: finding.AcceptedRisk, Reason: "For now.", ExpiresAt: new(time.Now().Add(2 * time.Second))})
			apptest.Check(t, err)
		}, "SELECT count(*) FROM scans WHERE next_expiry IS NOT NULL"},
		"remind of deadlines": {func(w *apptest.World) {
			w.Project("shop")
			w.Scan("shop", "main", apptest.Finding{})
			w.Exec(`UPDATE alert_sets SET due_at = now();
				INSERT INTO webhooks (project_id, sealed, public_url, set_by, events) VALUES (1, '', '', '', '{alerts.overdue}')`)
		}, "SELECT 1 - count(*) FROM webhook_deliveries"},
		"sweep uploads": {func(w *apptest.World) {
			w.Exec("INSERT INTO blobs (touched_at) VALUES (now() - interval '30 days')")
		}, "SELECT count(*) FROM blobs"},
		"sweep advisories": {func(w *apptest.World) {
			w.Exec("INSERT INTO advisory_generations (role, role_since, job_id, origin, created_by) VALUES ('retired', now() - interval '30 days', 1, 'import', '')")
		}, "SELECT count(*) FROM advisory_generations"},
		"sweep accounts": {func(w *apptest.World) {
			w.Exec("INSERT INTO sessions VALUES ('old', '', now() - interval '1 day')")
		}, "SELECT count(*) FROM sessions"},
		"schedule an update": {func(*apptest.World) {}, "SELECT 1 - count(*) FROM jobs WHERE kind = 'advisories'"},
		"retention": {func(w *apptest.World) {
			w.Exec(`INSERT INTO jobs (kind, client, submitted_by, command_digest, payload, turn, max_attempts, status, finished_at)
				VALUES ('webhook', '', '', '', '{}', 1, 1, 'completed', now() - interval '30 days')`)
		}, "SELECT count(*) FROM jobs"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := apptest.New(t, apptest.Options{})
			test.prepare(w)
			if w.Count(test.left) != 1 {
				t.Fatal("the chore has nothing to do")
			}
			chores := chore.List(w.App, chore.Options{Retention: retention.Shortest})
			chosen := chores[slices.IndexFunc(chores, func(c chore.Chore) bool { return c.Name == name })]
			apptest.Eventually(t, "the work is done", func() bool {
				apptest.Check(t, chosen.Do(t.Context()))
				return w.Count(test.left) == 0
			})
		})
	}
}

func TestAnOfflineServerWithoutRetentionNeitherDownloadsNorDeletes(t *testing.T) {
	for _, c := range chore.List(apptest.New(t, apptest.Options{NoWorker: true}).App, chore.Options{Offline: true}) {
		if c.Name == "schedule an update" || c.Name == "retention" {
			t.Errorf("%s is listed", c.Name)
		}
	}
}

func TestAnAnnouncedWorkerIsAliveWithItsEngines(t *testing.T) {
	w := apptest.New(t, apptest.Options{NoWorker: true})
	announcer := chore.Announcer{Worker: roster.Worker{Name: "first"}, Scanner: w.Scanner.Client, Queries: w.Queries, Log: w.Log}
	apptest.Check(t, announcer.Announce(t.Context()))
	alive, err := roster.Alive(t.Context(), w.Queries)
	if err != nil || len(alive) != 1 || alive[0].Name != "first" || len(alive[0].Scanner.Known) == 0 {
		t.Errorf("alive: %+v, %v", alive, err)
	}
}
