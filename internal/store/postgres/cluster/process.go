package cluster

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

// stopTimeout is how long a program gets to obey each signal.
const stopTimeout = time.Minute

// launcher starts PostgreSQL's programs under the database's account.
type launcher struct {
	bin     string
	account *syscall.Credential
	output  io.Writer
}

// pathFor returns the path that a program should use for the folder that it inherits as descriptor 3.
// If it runs under another account, on Linux it goes through /proc/self/fd, so the folders above need not
// be opened to that account. Other systems must let it pass through the data folder.
func (l launcher) pathFor(dir *os.File) (string, error) {
	switch {
	case l.account == nil:
		return dir.Name(), nil
	case runtime.GOOS == "linux":
		return "/proc/self/fd/3", nil
	default:
		parent := filepath.Dir(dir.Name())
		if err := os.Chmod(parent, 0o711); err != nil {
			return "", err
		}
		return dir.Name(), os.Chmod(filepath.Dir(parent), 0o711)
	}
}

// process is a running program. It is stopped if Vaglio dies.
type process struct {
	*os.Process
	exited chan struct{}
	err    error // Set before exited closes.
}

// start runs a program in a session of its own, out of reach of the terminal's Ctrl-C.
// It and its children inherit dir, so a lock on dir lasts until the last of them has gone.
func (l launcher) start(dir *os.File, name string, args ...string) (*process, error) {
	cmd := exec.Command(filepath.Join(l.bin, name), args...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	cmd.ExtraFiles = []*os.File{dir}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = l.output, l.output, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: l.account}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	guard, err := startGuard(cmd.Process.Pid)
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, fmt.Errorf("guard %s: %w", name, err)
	}
	started := &process{Process: cmd.Process, exited: make(chan struct{})}
	go func() {
		defer close(started.exited)
		started.err = cmd.Wait()
		_ = guard.Process.Kill()
		_ = guard.Wait()
	}()
	return started, nil
}

// startGuard starts a shell that sends SIGINT to pid when its standard input closes, which happens
// however Vaglio dies. Unlike Linux's parent-death signal, this works on macOS too.
func startGuard(pid int) (*exec.Cmd, error) {
	guard := exec.Command("/bin/sh", "-c", `read -r _; kill -INT "$1"`, "vaglio-postgres-guard", strconv.Itoa(pid))
	guard.Dir, guard.Env = "/", []string{}
	guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if _, err := guard.StdinPipe(); err != nil {
		return nil, err
	}
	return guard, guard.Start()
}

// run starts a program and waits for it.
func (l launcher) run(ctx context.Context, dir *os.File, name string, args ...string) error {
	started, err := l.start(dir, name, args...)
	if err != nil {
		return err
	}
	select {
	case <-started.exited:
		return started.err
	case <-ctx.Done():
		_ = started.stop()
		return context.Cause(ctx)
	}
}

// stop asks for a fast shutdown, then an immediate one, and then kills the process. None of these loses committed data.
func (p *process) stop() error {
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL} {
		_ = p.Signal(signal) // It may have gone already.
		select {
		case <-p.exited:
			return p.err
		case <-time.After(stopTimeout):
		}
	}
	return fmt.Errorf("process %d does not stop", p.Pid)
}
