package cluster

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"vaglio/internal/model/fault"
)

func TestPostgresStopsWhenItsOwnerIsKilled(t *testing.T) {
	t.Parallel()
	options, folder := scratch(t)
	server := startOwner(t, self(t), options.DataDir, nil)
	keep(t, server.url(t))
	if group := must(syscall.Getpgid(serverPID(t, folder)))(t); group == server.Process.Pid {
		t.Error("the terminal's Ctrl-C would reach PostgreSQL")
	}
	check(t, syscall.Kill(-server.Process.Pid, syscall.SIGKILL))
	eventually(t, "PostgreSQL has gone", func() bool { return vacant(t, folder) })
	expectKept(t, start(t, options).URL())
}

func TestAnOrphanIsStoppedAtTheNextStart(t *testing.T) {
	t.Parallel()
	options, folder := scratch(t)
	server := startOwner(t, self(t), options.DataDir, nil)
	keep(t, server.url(t))
	orphan := serverPID(t, folder)
	guard := must(exec.Command("pgrep", "-P", strconv.Itoa(server.Process.Pid), "-f", "vaglio-postgres-guard").Output())(t)
	check(t, syscall.Kill(must(strconv.Atoi(string(bytes.TrimSpace(guard))))(t), syscall.SIGKILL))
	server.kill(t)
	expectKept(t, start(t, options).URL())
	if serverPID(t, folder) == orphan {
		t.Error("the orphan still serves")
	}
}

func TestAKilledPostgresComesBackWithItsCommits(t *testing.T) {
	t.Parallel()
	options, folder := scratch(t)
	running := start(t, options)
	keep(t, running.URL())
	killed := folder.postmaster().pid
	check(t, syscall.Kill(serverPID(t, folder), syscall.SIGKILL))
	eventually(t, "it is back", func() bool { state := folder.postmaster(); return state.pid != killed && state.status == "ready" })
	expectKept(t, running.URL())
}

func TestDoneClosesWhenItCannotComeBack(t *testing.T) {
	defer func(patience time.Duration) { restartTimeout = patience }(restartTimeout)
	restartTimeout = 0
	options, folder := scratch(t)
	running := start(t, options)
	check(t, appendDurably(filepath.Join(folder.cluster(), "postgresql.conf"), "no_such_setting = 1\n"))
	check(t, syscall.Kill(serverPID(t, folder), syscall.SIGKILL))
	<-running.Done()
	if err := running.Stop(); !fault.Is(err, fault.PostgresFailed) || !strings.Contains(err.Error(), "no_such_setting") {
		t.Errorf("got %v", err)
	}
}

// After a power cut, the id in PostgreSQL's lock files may belong to anything.
func TestAReusedProcessIDNeitherBlocksTheStartNorGetsSignalled(t *testing.T) {
	t.Parallel()
	options, folder := scratch(t)
	running := start(t, options)
	keep(t, running.URL())
	bystander := exec.Command("sleep", "600")
	bystander.SysProcAttr = &syscall.SysProcAttr{Credential: running.launcher.account}
	check(t, bystander.Start())

	stale := map[string]string{}
	for _, name := range []string{"postmaster.pid", socketName + ".lock"} {
		path := filepath.Join(folder.cluster(), name)
		_, rest, _ := strings.Cut(string(must(os.ReadFile(path))(t)), "\n")
		stale[path] = strconv.Itoa(bystander.Process.Pid) + "\n" + rest
	}
	check(t, running.Stop())
	for path, text := range stale {
		check(t, errors.Join(appendDurably(path, text), chownTo(running.launcher.account, path)))
	}
	again, err := Start(t.Context(), options)
	check(t, bystander.Process.Kill())
	_ = bystander.Wait()
	check(t, err)
	expectKept(t, again.URL())
	check(t, again.Stop())
	if signal := bystander.ProcessState.Sys().(syscall.WaitStatus).Signal(); signal != syscall.SIGKILL {
		t.Errorf("the bystander got %v", signal)
	}
}

func TestAnInterruptedCreationStartsOver(t *testing.T) {
	t.Parallel()
	options, folder := scratch(t)
	server := startOwner(t, self(t), options.DataDir, nil)
	eventually(t, "initdb is at work", func() bool {
		_, err := os.Stat(folder.path("creating/data/PG_VERSION"))
		return err == nil
	})
	server.kill(t)
	keep(t, start(t, options).URL())
	if _, err := os.Stat(folder.path("creating")); err == nil {
		t.Error("the half-made cluster is left")
	}
}

func TestADamagedClusterIsNotCreatedAnew(t *testing.T) {
	t.Parallel()
	options, folder := scratch(t)
	check(t, os.MkdirAll(filepath.Join(folder.cluster(), "base"), 0o700))
	check(t, appendDurably(folder.passwordFile(), "earlier"))
	if _, err := Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), "PG_VERSION") {
		t.Errorf("got %v", err)
	}
	if password := must(os.ReadFile(folder.passwordFile()))(t); string(password) != "earlier" {
		t.Error("the password was replaced")
	}
}
