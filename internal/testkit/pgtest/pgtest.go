// Package pgtest gives each test a database of its own, on a real PostgreSQL that starts at
// first use. That server does not flush to disk: benchmarks use package cluster instead.
package pgtest

import (
	"context"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/store/postgres"
)

const poolSize = 16

var (
	databases        atomic.Int64
	migratedTemplate = sync.OnceValues(migrateTemplate)
)

// URL returns a fresh, migrated database that is dropped when the test ends.
func URL(t testing.TB) string {
	t.Helper()
	template, err := migratedTemplate()
	if err != nil {
		t.Fatalf("prepare a migrated database: %v", err)
	}
	return copyOf(t, template)
}

// EmptyURL is URL without the migrations.
func EmptyURL(t testing.TB) string {
	t.Helper()
	return copyOf(t, "template0")
}

// Pool returns a pool on a fresh, migrated database. Both go when the test ends.
func Pool(t testing.TB) *pgxpool.Pool {
	t.Helper()
	pool, err := postgres.Open(context.Background(), URL(t), poolSize)
	if err != nil {
		t.Fatalf("open the test's database: %v", err)
	}
	t.Cleanup(pool.Close)
	return pool
}

func copyOf(t testing.TB, template string) string {
	t.Helper()
	server, err := sharedServer()
	if err != nil {
		t.Fatalf("start PostgreSQL: %v", err)
	}
	name := fmt.Sprintf("test_%d", databases.Add(1))
	address, err := server.create(name, template)
	if err != nil {
		t.Fatalf("create the test's database: %v", err)
	}
	t.Cleanup(func() {
		if _, err := server.admin.Exec(context.Background(), "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			t.Errorf("drop the test's database: %v", err)
		}
	})
	return address
}

func (s *server) create(name, template string) (string, error) {
	address, err := url.Parse(s.url)
	if err != nil {
		return "", err
	}
	address.Path = "/" + name
	_, err = s.admin.Exec(context.Background(), "CREATE DATABASE "+name+" TEMPLATE "+template+" STRATEGY file_copy")
	return address.String(), err
}

func migrateTemplate() (string, error) {
	const name = "migrated"
	server, err := sharedServer()
	if err != nil {
		return "", err
	}
	address, err := server.create(name, "template0")
	if err != nil {
		return "", err
	}
	pool, err := postgres.Open(context.Background(), address, poolSize)
	if err != nil {
		return "", err
	}
	defer pool.Close()
	return name, postgres.Migrate(context.Background(), pool)
}
