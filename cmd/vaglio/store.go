package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/redact"
	"vaglio/internal/store/postgres"
	"vaglio/internal/store/postgres/cluster"
)

// storeFlags say where the state is.
type storeFlags struct {
	DataDir        string `type:"path" default:"${data_dir}" placeholder:"DIR" help:"Holds the own PostgreSQL, the instance key and scanners' working files."`
	DatabaseURL    string `placeholder:"URL" help:"Use this PostgreSQL, 15 or later, instead of an own one."`
	KeyFile        string `type:"path" placeholder:"FILE" help:"The instance key. Default: instance.key in the data folder."`
	PostgresBin    string `type:"path" placeholder:"DIR" help:"The folder of PostgreSQL's programs, where it is not found."`
	PostgresMirror string `placeholder:"URL" help:"Where to download PostgreSQL from when none is installed."`
	Offline        bool   `help:"Make no outbound connection that nobody asked for."`
}

func (f storeFlags) keyFile() string {
	return cmp.Or(f.KeyFile, filepath.Join(f.DataDir, "instance.key"))
}

func (f storeFlags) cluster(log *slog.Logger) cluster.Options {
	return cluster.Options{DataDir: f.DataDir, BinDir: f.PostgresBin, Mirror: f.PostgresMirror, Offline: f.Offline, Log: log}
}

// withURL lends an operator's command the database, starting the own one for the duration if need be.
func (f storeFlags) withURL(ctx context.Context, work func(url string) error) error {
	if f.DatabaseURL != "" {
		return work(f.DatabaseURL)
	}
	url, release, err := cluster.Attach(ctx, f.cluster(quietLog()))
	if err != nil {
		return err
	}
	return errors.Join(work(url), release())
}

// withPool is withURL with the schema up to date.
func (f storeFlags) withPool(ctx context.Context, work func(*pgxpool.Pool) error) error {
	return f.withURL(ctx, func(url string) error {
		pool, err := openMigrated(ctx, url, 4)
		if err != nil {
			return err
		}
		defer pool.Close()
		return work(pool)
	})
}

func openMigrated(ctx context.Context, url string, connections int32) (*pgxpool.Pool, error) {
	pool, err := postgres.Open(ctx, url, connections)
	if err != nil {
		return nil, err
	}
	if err := postgres.Migrate(ctx, pool); err != nil {
		pool.Close()
		return nil, err
	}
	return pool, nil
}

type logFlags struct {
	LogFormat string `enum:"text,json" default:"text" help:"The log's format: text or json."`
	LogLevel  string `enum:"debug,info,warn,error" default:"info" help:"The least level that is logged: debug, info, warn or error."`
}

func (f logFlags) log() *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(f.LogLevel)) // The flag allows only valid ones.
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})
	if f.LogFormat == "json" {
		handler = slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level})
	}
	return slog.New(redact.Logs(handler))
}

func quietLog() *slog.Logger { return logFlags{LogLevel: "warn"}.log() }
