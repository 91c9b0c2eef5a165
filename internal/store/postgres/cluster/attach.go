package cluster

import (
	"context"
	"errors"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"vaglio/internal/model/fault"
)

// Attach returns the URL of a data folder's database, for an operator's command. If PostgreSQL is not running,
// Attach starts it and release stops it again. It never creates a database.
func Attach(ctx context.Context, options Options) (url string, release func() error, err error) {
	folder, err := folderOf(options)
	if err != nil {
		return "", nil, err
	}
	if major, err := folder.major(); err != nil {
		return "", nil, err
	} else if major == 0 {
		return "", nil, fault.DataDirEmpty.New(
			"%s holds no database: give the --data-dir or --database-url that the server uses, or run vaglio serve first", folder.dataDir())
	}
	locks, err := folder.openLocks()
	if err != nil {
		return "", nil, err
	}
	var owner bool
	err = poll(ctx, func() (done bool, err error) {
		if owner, err = tryLock(locks.owner, syscall.LOCK_EX); owner || err != nil {
			return owner, err
		}
		url, err = folder.connectAsGuest(ctx, locks)
		return url != "", err
	})
	if err != nil {
		locks.close()
		return "", nil, err
	}
	if !owner {
		return url, func() error { locks.close(); return nil }, nil
	}

	_ = syscall.Flock(int(locks.guests.Fd()), syscall.LOCK_UN) // An earlier call of connectAsGuest may have taken it.
	cluster, err := startOwned(ctx, options, folder, locks)
	if err != nil {
		locks.close()
		return "", nil, err
	}
	return cluster.URL(), func() error {
		_ = awaitLock(ctx, locks.guests, func() {
			options.log().Info("Waiting for another vaglio command to finish with the database")
		}) // An interrupted wait still stops the cluster.
		return cluster.Stop()
	}, nil
}

// connectAsGuest returns the URL of a PostgreSQL that another process runs, or "" while that is starting or stopping.
func (f folder) connectAsGuest(ctx context.Context, locks locks) (string, error) {
	if got, err := tryLock(locks.guests, syscall.LOCK_SH); !got || f.postmaster().status != "ready" {
		return "", err
	}
	url, err := f.url()
	if err != nil {
		return "", err
	}
	conn, err := pgconn.Connect(ctx, url)
	if err == nil {
		return url, conn.Close(ctx)
	}
	const cannotConnectNow = "57P03"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code != cannotConnectNow {
		return "", err
	}
	if errors.Is(err, syscall.EACCES) {
		return "", err
	}
	return "", nil
}
