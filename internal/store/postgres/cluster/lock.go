package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// locks are files for flock. The kernel releases them when their holder dies, so none is ever stale.
type locks struct {
	server *os.File // Held by the one server of a data folder.
	owner  *os.File // Held by whoever runs PostgreSQL: that server, or an operator's command.
	guests *os.File // Shared by commands that use a PostgreSQL run by someone else.
}

func (f folder) openLocks() (locks, error) {
	var err error
	open := func(name string) (file *os.File) {
		if err == nil {
			file, err = os.OpenFile(f.path(name), os.O_RDONLY|os.O_CREATE, 0o600)
		}
		return file
	}
	opened := locks{server: open("server.lock"), owner: open("owner.lock"), guests: open("guests.lock")}
	if err != nil {
		opened.close()
		return locks{}, fmt.Errorf("lock the data folder (run as the user who owns it): %w", err)
	}
	return opened, nil
}

func (l locks) close() {
	for _, file := range []*os.File{l.guests, l.owner, l.server} {
		// Unlock explicitly: a child process that is just starting has a copy of the descriptor, which would keep the lock.
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
		_ = file.Close()
	}
}

// tryLock reports whether it got the lock, which closing the file gives back.
func tryLock(file *os.File, how int) (bool, error) {
	err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("lock "+file.Name(), err)
}

// awaitLock waits for an exclusive lock, and calls busy once if someone else has it.
func awaitLock(ctx context.Context, file *os.File, busy func()) error {
	if got, err := tryLock(file, syscall.LOCK_EX); got || err != nil {
		return err
	}
	busy()
	return poll(ctx, func() (bool, error) { return tryLock(file, syscall.LOCK_EX) })
}

// poll calls done until it returns true or fails. The pause starts at a millisecond, to keep start-up fast, and then grows.
func poll(ctx context.Context, done func() (bool, error)) error {
	for start := time.Now(); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(time.Millisecond+time.Since(start)/20, 100*time.Millisecond)):
		}
	}
}
