package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"vaglio/internal/scanner/engine"
	"vaglio/internal/scanner/protocol"
)

// inheritedVariables are all that a scanner learns of its worker's environment, which may hold credentials.
var inheritedVariables = []string{"PATH", "HOME", "TMPDIR", "LANG", "TZ", "GOMAXPROCS", "GOMEMLIMIT"}

// scannerChild is a worker's own scanner. It is started again whenever it dies.
type scannerChild struct {
	socket  string
	cancel  context.CancelFunc
	stopped chan struct{}
	// died is ready once the process has ended by itself.
	died chan error
}

func startScannerChild(server *serverFlags, flags scannerFlags, slot string, log *slog.Logger) (*scannerChild, error) {
	if _, err := engine.LoadTable(flags.Engines); err != nil {
		return nil, err
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	arguments := []string{
		"scanner", "--child-of", slot, "--spool-size", strconv.FormatInt(int64(flags.SpoolSize), 10), "--spool-time", flags.SpoolTime.String(),
		"--log-format", server.Log.LogFormat, "--log-level", server.Log.LogLevel,
	}
	for flag, value := range map[string]string{"--spool-dir": flags.SpoolDir, "--engines": flags.Engines} {
		if value != "" {
			arguments = append(arguments, flag, value)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	child := &scannerChild{socket: flags.socket(slot), cancel: cancel, stopped: make(chan struct{}), died: make(chan error, 1)}
	go func() {
		defer close(child.stopped)
		for {
			err := runScanner(ctx, program, arguments)
			if ctx.Err() != nil {
				return
			}
			log.Warn("the scanner ended; starting it again", "error", err)
			select {
			case child.died <- err:
			default:
			}
			time.Sleep(200 * time.Millisecond)
		}
	}()
	return child, nil
}

// takeSlot locks the first free folder, so that workers can share a data folder and a restarted one finds its old files.
func takeSlot(dataDir string) (*flock.Flock, error) {
	// The own PostgreSQL may run as another user, who must be able to pass through.
	if err := os.MkdirAll(dataDir, 0o711); err != nil {
		return nil, err
	}
	for n := 1; ; n++ {
		slot := flock.New(filepath.Join(dataDir, "worker-"+strconv.Itoa(n)), flock.SetFlag(os.O_RDONLY))
		if err := os.MkdirAll(slot.Path(), 0o700); err != nil {
			return nil, err
		}
		if taken, err := slot.TryLock(); taken || err != nil {
			return slot, err
		}
	}
}

func runScanner(ctx context.Context, program string, arguments []string) error {
	command := exec.CommandContext(ctx, program, arguments...)
	command.Env, command.Stderr = []string{}, os.Stderr
	for _, name := range inheritedVariables {
		if value, ok := os.LookupEnv(name); ok {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	// Its own group keeps the terminal's Ctrl-C from it, so that the worker can first hand its jobs back.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := command.StdinPipe()
	if err != nil {
		return err
	}
	command.Cancel, command.WaitDelay = lifeline.Close, 10*time.Second
	return command.Run()
}

func (c *scannerChild) awaitReady(ctx context.Context, client *protocol.Client) error {
	for {
		if _, err := client.Health(ctx); err == nil {
			return nil
		}
		select {
		case err := <-c.died:
			return errors.Join(errors.New("the scanner could not start"), err)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (c *scannerChild) stop() {
	c.cancel()
	<-c.stopped
}
