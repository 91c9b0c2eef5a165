package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/apitype"
	"vaglio/internal/queue/job"
	"vaglio/internal/queue/roster"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/app"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/scan"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
	"vaglio/internal/worker/chore"
	"vaglio/internal/worker/publish"
	"vaglio/internal/worker/retention"
	"vaglio/internal/worker/watch"
)

type workerFlags struct {
	Folders      []string     `arg:"" optional:"" name:"folder" help:"Each becomes an allowed root and a project, scanned if it has no scan yet."`
	Slots        int          `default:"4" help:"How many scans this worker does at a time."`
	HostName     string       `placeholder:"NAME" help:"What ties folders and sockets to this machine. Default: its host name."`
	ScannerURL   string       `placeholder:"URL" help:"Use the scanner at this address instead of a child process."`
	ScannerToken string       `placeholder:"TOKEN" help:"What that scanner expects. Prefer the variable to the flag."`
	Scanner      scannerFlags `embed:""`

	Advisories advisoryFlags `embed:""`
	Retention  time.Duration `placeholder:"AGE" help:"Delete scans and jobs older than this, such as 2160h, unless still needed. Default: keep all."`
}

type workerCommand struct {
	Server serverFlags `embed:""`
	Worker workerFlags `embed:"" group:"Worker"`
}

func (c *workerCommand) Run(ctx context.Context) error {
	log := c.Server.Log.log()
	role, err := c.Worker.start(&c.Server, log)
	if err != nil {
		return err
	}
	defer role.close()
	return c.Server.serve(ctx, log, false, role)
}

type workerRole struct {
	flags      *workerFlags
	server     *serverFlags
	self       roster.Worker
	slot       *flock.Flock
	child      *scannerChild
	scanner    *protocol.Client
	services   *app.App
	heartbeats *pgxpool.Pool
}

// start checks the folders and starts the scanner, which comes up while the database does.
func (f *workerFlags) start(server *serverFlags, log *slog.Logger) (*workerRole, error) {
	if f.Slots < 1 {
		return nil, errors.New("--slots must be at least 1")
	}
	if f.Retention != 0 && f.Retention < retention.Shortest {
		return nil, errors.New("--retention must be at least 24h")
	}
	if err := f.Advisories.source(false).Check(); err != nil {
		return nil, err
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	host = cmp.Or(f.HostName, host)
	r := &workerRole{flags: f, server: server, self: roster.Worker{Host: host, Name: fmt.Sprintf("%s/%d/%.4s", host, os.Getpid(), rand.Text())}}
	for _, folder := range f.Folders {
		root, err := resolveFolder(folder)
		if err != nil {
			return nil, err
		}
		r.self.Roots = append(r.self.Roots, root)
	}
	if r.slot, err = takeSlot(server.Store.DataDir); err != nil {
		return nil, fmt.Errorf("%w; choose another folder with --data-dir", err)
	}
	address := f.ScannerURL
	if address == "" {
		if r.child, err = startScannerChild(server, f.Scanner, r.slot.Path(), log); err != nil {
			return nil, err
		}
		address = "unix://" + host + r.child.socket
	}
	if r.scanner, err = protocol.NewClient(address, f.ScannerToken, host); err != nil {
		r.close()
	}
	return r, err
}

func resolveFolder(folder string) (string, error) {
	root, err := filepath.Abs(folder)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if info, statErr := os.Stat(root); err != nil || statErr != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder that can be read", folder)
	}
	return root, nil
}

func (r *workerRole) close() {
	if r.heartbeats != nil {
		r.heartbeats.Close()
	}
	if r.child != nil {
		r.child.stop()
	}
	_ = r.slot.Close()
}

func (r *workerRole) prepare(ctx context.Context, services *app.App) (err error) {
	r.services = services
	if r.heartbeats, err = postgres.Open(ctx, services.Pool.Config().ConnString(), 2); err != nil {
		return err
	}
	if r.child != nil {
		if err := r.child.awaitReady(ctx, r.scanner); err != nil {
			return err
		}
	}
	if err := r.announcer().Announce(ctx); err != nil {
		return err
	}
	// What a killed worker left goes, and the first update is queued before the scans that must wait for it.
	if err := os.RemoveAll(r.advisoryScratch()); err != nil {
		return err
	}
	if !r.server.Store.Offline {
		if err := services.Advisories.Schedule(ctx, true); err != nil {
			return err
		}
	}
	for _, root := range r.self.Roots {
		if err := r.adopt(ctx, root); err != nil {
			return fmt.Errorf("%s: %w", root, err)
		}
	}
	return nil
}

func (r *workerRole) advisoryScratch() string { return filepath.Join(r.slot.Path(), "advisories") }

// adopt gives a folder its project and its first scan.
func (r *workerRole) adopt(ctx context.Context, root string) error {
	project, err := r.services.Projects.ForFolder(ctx, root, r.self.Host, "")
	if err != nil {
		return err
	}
	scans, err := r.services.Scans.List(ctx, auth.Operator(), project.Name, scan.Listing{Limit: 1})
	if err != nil || len(scans) > 0 {
		return err
	}
	first, err := r.services.Scans.SubmitFolder(ctx, auth.Operator(), project.Name, root, apitype.Submission{Key: fmt.Sprint("first scan of project ", project.ID)})
	if err == nil {
		r.services.Log.Info("scanning", "folder", root, "project", project.Name, "scan", first.ID)
	}
	return err
}

func (r *workerRole) announcer() chore.Announcer {
	return chore.Announcer{Worker: r.self, Scanner: r.scanner, Queries: db.New(r.services.Pool), Log: r.services.Log}
}

func (r *workerRole) run(ctx context.Context) error {
	s, queries := r.services, db.New(r.services.Pool)
	var chores sync.WaitGroup
	options := chore.Options{Offline: r.server.Store.Offline, Retention: r.flags.Retention}
	chores.Go(func() { chore.Run(ctx, s.Log, append(chore.List(s, options), r.announcer().Chore())...) })

	publisher := &publish.Publisher{
		Queries: queries, Scanner: r.scanner, Key: s.Key, Review: s.Review, Limits: s.Limits, JobLimits: s.JobLimits,
		Roots: r.self.Roots, Private: []string{r.server.Store.DataDir, r.server.Store.keyFile()}, AcknowledgeFor: r.server.Limits.AcknowledgeFor,
		OutagePause: publish.DefaultOutagePause,
	}
	worker := &job.Worker{Name: r.self.Name, Host: r.self.Host, Pool: s.Pool, Heartbeats: r.heartbeats, Notifier: s.Notifier, Limits: s.JobLimits, Log: s.Log}
	worker.LeaseLost, worker.Ended, publisher.Published = s.Metrics.LeaseLost, s.Metrics.JobEnded, s.Metrics.Published
	advisories := r.flags.Advisories.source(r.server.Store.Offline)
	publisher.FetchAdvisories = s.Advisories.Fetcher(advisories)
	builder := &advisory.Builder{Queries: queries, Source: advisories, JobLimits: s.JobLimits, Scratch: r.advisoryScratch()}
	worker.Run(ctx, append(publisher.Kinds(r.flags.Slots), builder.Kind(), watch.Kind(s, r.advisoryScratch()), s.Webhooks.Kind(), s.Advisor.Kind())...)
	chores.Wait()

	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = queries.WorkersForget(leaving, r.self.Name) // Its silence says the same within a minute.
	return nil
}
