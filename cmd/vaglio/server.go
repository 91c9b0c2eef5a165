package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"vaglio/internal/model/heap"
	"vaglio/internal/model/safetext"
	"vaglio/internal/redact"
	"vaglio/internal/service/app"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
	"vaglio/internal/store/postgres/cluster"
	"vaglio/internal/store/vault"
)

// serverFlags are those of every process that uses the database.
type serverFlags struct {
	Store               storeFlags   `embed:""`
	DatabaseConnections int32        `default:"20" help:"Most connections that this process's requests and jobs use."`
	PublicURL           string       `placeholder:"URL" help:"Where people reach the server, for links and cookies. Default: the listening address."`
	Log                 logFlags     `embed:""`
	Metrics             metricsFlags `embed:""`
	Limits              limitFlags   `embed:"" group:"Limits"`
	Advisor             advisorFlags `embed:"" group:"Advisor"`
}

// role is a part of the server. It takes what may be refused (a port, a folder) before the database is up.
type role interface {
	// prepare readies the role. The roles of a process are prepared in order, and then run side by side.
	prepare(ctx context.Context, services *app.App) error
	// run returns once ctx has ended and the role's work is wound up.
	run(ctx context.Context) error
}

// serve runs the roles on one database until ctx ends. mayOwn allows an own PostgreSQL.
func (f *serverFlags) serve(ctx context.Context, log *slog.Logger, mayOwn bool, roles ...role) error {
	go redact.Warm()
	go heap.Pace(ctx)
	if err := f.check(); err != nil {
		return err
	}
	if f.Store.DatabaseURL != "" {
		return f.serveOn(ctx, log, f.Store.DatabaseURL, roles)
	}
	if !mayOwn {
		return errors.New("name the database that all roles share with --database-url")
	}
	own, err := cluster.Start(ctx, f.Store.cluster(log))
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		<-own.Done()
		stop()
	}()
	return errors.Join(f.serveOn(ctx, log, own.URL(), roles), own.Stop())
}

func (f *serverFlags) check() error {
	f.PublicURL = strings.TrimRight(f.PublicURL, "/")
	if public, err := url.Parse(f.PublicURL); f.PublicURL != "" &&
		(err != nil || public.Scheme != "http" && public.Scheme != "https" || f.PublicURL != public.Scheme+"://"+public.Host) {
		return fmt.Errorf("--public-url is a scheme and a host, such as https://vaglio.example.org, not %q", f.PublicURL)
	}
	if f.DatabaseConnections < 2 {
		return errors.New("--database-connections must be at least 2")
	}
	if _, err := f.Advisor.settings(); err != nil {
		return err
	}
	return f.Limits.check()
}

func (f *serverFlags) serveOn(ctx context.Context, log *slog.Logger, databaseURL string, roles []role) error {
	pool, err := openMigrated(ctx, databaseURL, f.DatabaseConnections)
	if err != nil {
		return err
	}
	defer pool.Close()
	if f.Store.KeyFile == "" {
		if err := os.MkdirAll(f.Store.DataDir, 0o700); err != nil {
			return err
		}
	}
	key, err := vault.Open(ctx, db.New(pool), f.Store.keyFile())
	if err != nil {
		return err
	}
	advice, _ := f.Advisor.settings() // check has accepted them.
	services := app.New(app.Config{
		Pool: pool, Notifier: postgres.NewNotifier(), Key: key, Log: log, Version: currentVersion(), PublicURL: f.PublicURL,
		Limits: f.Limits.forScans(), JobLimits: f.Limits.forJobs(), MaxReason: safetext.ReasonLimit(f.Limits.MaxReason), Advice: advice,
	})
	services.Metrics.WatchDatabase(db.New(pool))
	stopMetrics, err := f.Metrics.serve(log, services.Metrics, pool.Ping)
	if err != nil {
		return err
	}
	defer stopMetrics()
	for _, r := range roles {
		if err := r.prepare(ctx, services); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		services.Notifier.Listen(ctx, pool, log)
		return nil
	})
	for _, r := range roles {
		group.Go(func() error { return r.run(ctx) })
	}
	return group.Wait()
}
