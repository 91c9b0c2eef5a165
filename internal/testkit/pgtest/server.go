package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/store/postgres/cluster"
)

// server is the one PostgreSQL of a test binary.
type server struct {
	url   string
	admin *pgxpool.Pool
}

var (
	sharedServer = sync.OnceValues(startServer)
	// cleanUps undo startServer, last first.
	cleanUps []func() error
)

// Main runs a package's tests, then stops their PostgreSQL and removes its folder:
//
//	func TestMain(m *testing.M) { pgtest.Main(m) }
//
// Without it, or after a panic, the same happens a moment after the test binary has exited.
func Main(m *testing.M) {
	code := m.Run()
	if err := Stop(); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		code = 1
	}
	os.Exit(code)
}

// Stop is the second half of Main, for a TestMain that has other work too.
func Stop() (err error) {
	for ; len(cleanUps) > 0; cleanUps = cleanUps[:len(cleanUps)-1] {
		err = errors.Join(err, cleanUps[len(cleanUps)-1]())
	}
	return err
}

func startServer() (*server, error) {
	ctx := context.Background()
	dir, err := scratchFolder()
	if err != nil {
		return nil, err
	}
	running, err := cluster.Start(ctx, cluster.Options{DataDir: dir, BinDir: os.Getenv("VAGLIO_POSTGRES_BIN"), Offline: true})
	if err != nil {
		return nil, err
	}
	cleanUps = append(cleanUps, running.Stop)
	admin, err := pgxpool.New(ctx, running.URL())
	if err != nil {
		return nil, err
	}
	cleanUps = append(cleanUps, func() error { admin.Close(); return nil })
	// Flushing only matters when the machine itself stops, and dropping a database waits for it.
	for _, statement := range []string{"ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()"} {
		if _, err := admin.Exec(ctx, statement); err != nil {
			return nil, err
		}
	}
	return &server{url: running.URL(), admin: admin}, nil
}

// janitorScript removes a folder once its input has closed and PostgreSQL has had time to leave.
const janitorScript = `read -r _
tries=100
while [ -e "$1/postgres/data/postmaster.pid" ] && [ $((tries -= 1)) -gt 0 ]; do sleep 0.1; done
rm -rf "$1"`

// scratchFolder returns a folder that goes however the test binary ends.
func scratchFolder() (string, error) {
	dir, err := os.MkdirTemp("", "vaglio-pgtest-")
	if err != nil {
		return "", err
	}
	janitor := exec.Command("/bin/sh", "-c", janitorScript, "vaglio-pgtest-janitor", dir)
	janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := janitor.StdinPipe()
	if err == nil {
		err = janitor.Start()
	}
	if err != nil {
		return "", errors.Join(err, os.Remove(dir))
	}
	cleanUps = append(cleanUps, func() error { return errors.Join(input.Close(), janitor.Wait()) })
	return dir, nil
}
