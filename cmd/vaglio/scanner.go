package main

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"vaglio/internal/model/heap"
	"vaglio/internal/redact"
	"vaglio/internal/scanner"
	"vaglio/internal/scanner/engine"
	"vaglio/internal/service/metrics"
)

type scannerFlags struct {
	SpoolDir  string        `type:"path" placeholder:"DIR" help:"Where results wait for publication. Default: a private folder on tmpfs."`
	SpoolSize size          `default:"2GiB" help:"Most bytes in the spool; less on a smaller file system."`
	SpoolTime time.Duration `default:"1h" help:"How long the spool keeps a result that nobody acknowledges."`
	Engines   string        `type:"path" placeholder:"FILE" help:"A TOML file that adds external engines or changes presets."`
}

type scannerCommand struct {
	Listen       string       `default:"127.0.0.1:8081" placeholder:"ADDR" help:"Where to listen for workers."`
	TLS          tlsFlags     `embed:""`
	ScannerToken string       `placeholder:"TOKEN" help:"What workers must present. Prefer the variable to the flag."`
	DataDir      string       `type:"path" default:"${data_dir}" placeholder:"DIR" help:"Holds source code while it is scanned, and cached advisory data."`
	Scanner      scannerFlags `embed:""`
	Log          logFlags     `embed:""`
	Metrics      metricsFlags `embed:""`
	// ChildOf is the slot of the worker that started this process.
	ChildOf string `hidden:""`
}

func (c *scannerCommand) Run(ctx context.Context) error {
	go redact.Warm()
	go heap.Pace(ctx)
	if c.ChildOf == "" && c.ScannerToken == "" {
		return errors.New("set VAGLIO_SCANNER_TOKEN here and in the workers; whoever reaches a scanner could otherwise read its results")
	}
	engines, err := engine.LoadTable(c.Scanner.Engines)
	if err != nil {
		return err
	}
	stateDir := filepath.Join(c.DataDir, "scanner")
	if c.ChildOf != "" {
		stateDir = filepath.Join(c.ChildOf, "scanner")
	}
	log := c.Log.log().With("role", "scanner")
	service, err := scanner.Open(ctx, scanner.Options{
		StateDir: stateDir, SpoolDir: c.Scanner.SpoolDir, SpoolBytes: int64(c.Scanner.SpoolSize), SpoolTime: c.Scanner.SpoolTime,
		Token: c.ScannerToken, Engines: engines, Log: log,
	})
	if err != nil {
		return err
	}
	defer service.Close()
	measured := metrics.New()
	measured.WatchSpool(service.Health)
	stopMetrics, err := c.Metrics.serve(log, measured, func(context.Context) error { return nil })
	if err != nil {
		return err
	}
	defer stopMetrics()

	var listener net.Listener
	if c.ChildOf == "" {
		var url string
		if listener, url, err = c.TLS.listen(c.Listen); err == nil {
			log.Info("listening", "url", url)
		}
	} else {
		// The spool is private, this process's alone by now, and has a path short enough for a socket.
		socket := c.Scanner.socket(c.ChildOf)
		_ = os.Remove(socket)
		listener, err = net.Listen("unix", socket)
		// The worker holds the other end of standard input, which closes however it dies.
		var orphaned context.CancelFunc
		ctx, orphaned = context.WithCancel(ctx)
		go func() {
			defer orphaned()
			_, _ = io.Copy(io.Discard, os.Stdin)
		}()
	}
	if err != nil {
		return err
	}
	go service.TestEngines(ctx)
	return serveHTTP(ctx, listener, service.Handler(), log, 0)
}

func (f scannerFlags) socket(slot string) string {
	if f.SpoolDir != "" {
		return filepath.Join(f.SpoolDir, "scanner.sock")
	}
	return filepath.Join(scanner.SpoolDir(filepath.Join(slot, "scanner")), "scanner.sock")
}
