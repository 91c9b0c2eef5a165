// Command bench times the real binary through its API, pages and client, beside baselines from the same run.
// It reads memory from /proc, so it runs on Linux.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/store/postgres/cluster"
	"vaglio/test/harness"
)

// The sections run in this order, on one server whose database grows, unless they have their own.
var sections = []struct {
	name string
	run  func(*bench)
}{
	{"start", (*bench).start}, {"small", (*bench).smallScans}, {"publish", (*bench).publication}, {"alerts", (*bench).firstAlerts},
	{"shapes", (*bench).shapes}, {"formats", (*bench).formats}, {"source", (*bench).sourceScans}, {"bulk", (*bench).bulk}, {"inbox", (*bench).inbox},
	{"million", (*bench).million}, {"millions", (*bench).millionsOfOtherShapes},
	{"rescan", onOwnServer((*bench).rescans)}, {"years", onOwnServer((*bench).years)}, {"queue", onOwnServer((*bench).queue)},
	{"watch", onOwnServer((*bench).watch)}, {"features", onOwnServer((*bench).features)}, {"large", onOwnServer((*bench).largeProject)},
}

func onOwnServer(section func(*bench)) func(*bench) { return func(b *bench) { b.alone(section) } }

// alone runs work against a new server, whose database holds nothing else.
func (b *bench) alone(work func(*bench)) {
	other := &bench{Server: must(harness.Serve()), scratch: b.scratch, seed: b.seed, pushes: b.pushes}
	defer other.Close()
	work(other)
	b.seed = other.seed
}

type bench struct {
	*harness.Server
	database *pgx.Conn
	scratch  string
	projects int
	browser  *browser

	seed         uint64
	pushes       int
	repositories []string
	advisories   string
}

func main() {
	var b bench
	var names []string
	for _, section := range sections {
		names = append(names, section.name)
	}
	only := flag.String("only", strings.Join(names, ","), "the sections to run")
	flag.Uint64Var(&b.seed, "seed", 1, "the first seed of the generated reports")
	flag.IntVar(&b.pushes, "pushes", 20_000, "the length of the long history")
	flag.StringVar(&b.advisories, "advisories", "", "a folder of <Ecosystem>/all.zip for the source scans")
	flag.Func("repository", "a Git work tree to scan; repeat it for several (default: this one)", func(path string) error {
		b.repositories = append(b.repositories, path)
		return nil
	})
	flag.Parse()

	b.Server = must(harness.Serve())
	defer b.Close()
	b.scratch = must(os.MkdirTemp("", "vaglio-bench-"))
	defer os.RemoveAll(b.scratch)
	fmt.Print("| work | measured | baseline | ratio |\n| --- | --- | --- | --- |\n")
	for _, section := range sections {
		if slices.Contains(strings.Split(*only, ","), section.name) {
			section.run(&b)
		}
	}
}

// sql returns a connection to the server's own database.
func (b *bench) sql() *pgx.Conn {
	if b.database == nil {
		url, release, err := cluster.Attach(context.Background(), cluster.Options{DataDir: b.DataDir, Offline: true, Log: slog.Default()})
		check(err)
		check(release())
		b.database = must(pgx.Connect(context.Background(), url))
	}
	return b.database
}

func (b *bench) exec(statement string) { must(b.sql().Exec(context.Background(), statement)) }

func (b *bench) count(query string) (n int64) {
	check(b.sql().QueryRow(context.Background(), query).Scan(&n))
	return n
}

// restart also ends the own PostgreSQL, and with it the connection to that.
func (b *bench) restart() {
	check(b.Stop())
	b.database = nil
	check(b.Resume())
}

func (b *bench) newProject() string {
	b.projects++
	name := fmt.Sprint("bench-", b.projects)
	check(b.CreateProject(name))
	return name
}

// A benchmark that met an error has nothing to report, so it panics, which still stops the server.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expect(holds bool, format string, args ...any) {
	if !holds {
		panic(fmt.Sprintf(format, args...))
	}
}
