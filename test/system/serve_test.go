package system

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"vaglio/internal/store/postgres/cluster"
	"vaglio/internal/testkit/pgtest"
	"vaglio/test/harness"
)

// accounts are who can be made to run the server: the test's own user, and from root an ordinary one too.
func accounts(t *testing.T) map[string]*syscall.Credential {
	if os.Geteuid() != 0 {
		t.Log("not tried as root, which this user is not")
		return map[string]*syscall.Credential{"an ordinary user": nil}
	}
	nobody, err := user.Lookup("nobody")
	check(t, err)
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	return map[string]*syscall.Credential{"root": nil, "an ordinary user": {Uid: uint32(uid), Gid: uint32(gid)}}
}

// terminal prepares commands as that account's shell would, in the folder and each in a process group of its own.
func terminal(t *testing.T, account *syscall.Credential, folder string) func(arguments ...string) *exec.Cmd {
	binary, err := harness.Binary()
	check(t, err)
	home := filepath.Dir(folder)
	if account != nil {
		// The checkout may lie where only root can go.
		check(t, exec.Command("cp", binary, filepath.Join(home, "vaglio")).Run())
		check(t, os.Chown(home, int(account.Uid), int(account.Gid)))
		binary = filepath.Join(home, "vaglio")
	}
	return func(arguments ...string) *exec.Cmd {
		command, err := harness.Command(append(arguments, "--data-dir", filepath.Join(home, "data"))...)
		check(t, err)
		command.Path, command.Dir, command.Env = binary, folder, append(command.Env, "HOME="+home)
		command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: account}
		return command
	}
}

// family returns the server's descendants, among which must be those.
func family(t *testing.T, server *harness.Process, programs ...string) []harness.Relative {
	t.Helper()
	found, err := harness.Descendants(server.Cmd.Process.Pid)
	check(t, err)
	for _, program := range programs {
		if !slices.ContainsFunc(found, func(r harness.Relative) bool { return strings.Contains(r.Command, program) }) {
			t.Fatalf("no %q among %+v", program, found)
		}
	}
	return found
}

func survivors(t *testing.T, family []harness.Relative) []harness.Relative {
	t.Helper()
	alive, err := harness.Survivors(family)
	check(t, err)
	return alive
}

func TestCtrlCStopsEverythingAndKeepsTheData(t *testing.T) {
	for name, account := range accounts(t) {
		t.Run("as "+name, func(t *testing.T) {
			command := terminal(t, account, sourceFolder(t))
			begin := func() (*harness.Process, string) {
				server, err := harness.Start(command("serve", ".", "--listen", "127.0.0.1:0"))
				check(t, err)
				t.Cleanup(func() { _ = server.Stop() })
				return server, address(t, server)
			}
			server, url := begin()
			_, err := server.Await(`one-time link:\s+http`)
			check(t, err)
			token, err := command("token", "create", "--name", "test", "--role", "admin").Output()
			check(t, err)
			client := harness.Client{URL: url, Token: strings.TrimSpace(string(token))}
			completed(t, client, 1, 1)
			page, err := client.Findings(1, "")
			check(t, err)
			_, err = client.Decide(page.Items[0], "false_positive", "It is made up.")
			check(t, err)

			children := family(t, server, "postgres", "--child-of")
			check(t, syscall.Kill(-server.Cmd.Process.Pid, syscall.SIGINT))
			<-server.Done
			if output := server.Output(); !server.Cmd.ProcessState.Success() || strings.Contains(output, "level=WARN") || strings.Contains(output, "level=ERROR") {
				t.Fatalf("the server ended with %v:\n%s", server.Cmd.ProcessState, output)
			}
			if alive := survivors(t, children); len(alive) > 0 {
				t.Fatalf("these outlived the server: %+v", alive)
			}

			_, client.URL = begin()
			if final := completed(t, client, 1, 1); final.Gate.Outcome != "pass" || final.Summary.States["false_positive"] != 1 {
				t.Errorf("the decision is gone: %+v", final)
			}
			if client.Call(http.MethodGet, "/scans/2", nil, nil) == nil {
				t.Error("the second start scanned the folder again")
			}
		})
	}
}

// ownURL is the address of a running server's own PostgreSQL.
func ownURL(t *testing.T, server *harness.Server) string {
	t.Helper()
	url, release, err := cluster.Attach(t.Context(), cluster.Options{DataDir: server.DataDir, Offline: true})
	check(t, errors.Join(err, release()))
	return url
}

func TestKillLeavesNoProcessAndLosesNoScan(t *testing.T) {
	server := serve(t, "--lease", "2s")
	awaitHeld, _ := holdPublications(t, ownURL(t, server))
	accepted := submit(t, server.Client, project, 500)
	awaitHeld(1)
	children := family(t, server.Process, "postgres", "--child-of")
	server.Kill()
	if !harness.Eventually(func() bool { return len(survivors(t, children)) == 0 }) {
		t.Fatalf("these outlived the server: %+v", survivors(t, children))
	}
	check(t, server.Resume())
	if final := completed(t, server.Client, accepted.ID, 500); final.Attempt < 2 {
		t.Errorf("the scan took %d attempt, so the kill missed it", final.Attempt)
	}
}

func TestStopHandsAJobBackWithoutSpendingItsAttempt(t *testing.T) {
	url := pgtest.URL(t)
	server := serve(t, "--database-url", url, "--lease", "1h", "--job-attempts", "1")
	awaitHeld, release := holdPublications(t, url)
	accepted := submit(t, server.Client, project, 500)
	awaitHeld(1)
	check(t, server.Stop())
	release()
	check(t, server.Resume())
	completed(t, server.Client, accepted.ID, 500)
}

func TestDatabaseURLStartsNoPostgreSQL(t *testing.T) {
	url := pgtest.EmptyURL(t)
	server := serve(t, "--database-url", url)
	completed(t, server.Client, submit(t, server.Client, project, 10).ID, 10)
	if n := number(t, connect(t, url), "SELECT count(*) FROM findings"); n != 10 {
		t.Errorf("the named database has %d findings", n)
	}
	if _, err := os.Stat(filepath.Join(server.DataDir, "postgres")); err == nil {
		t.Error("the data folder has a cluster")
	}
	// The scanner is not to learn the database's address.
	for _, child := range family(t, server.Process, "--child-of") {
		environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", child.PID))
		if strings.Contains(child.Command+string(environment), "postgres://") {
			t.Errorf("%+v was given the database's URL", child)
		}
	}
}

func TestSecondServerOnADataFolderIsRefused(t *testing.T) {
	first := serve(t)
	refused(t, []string{"serve", "--data-dir", first.DataDir, "--listen", "127.0.0.1:0"}, "data_dir_in_use", "--data-dir")
	completed(t, first.Client, submit(t, first.Client, project, 10).ID, 10)
}

func TestBusyPortIsRefusedBeforeAnythingIsMade(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	data := filepath.Join(t.TempDir(), "data")
	refused(t, []string{"serve", "--data-dir", data, "--listen", taken.Addr().String()}, taken.Addr().String(), "--listen")
	if _, err := os.Stat(data); err == nil {
		t.Error("the data folder was made")
	}
}

func TestDataFolderInsideTheScannedFolderIsNotScanned(t *testing.T) {
	folder := sourceFolder(t)
	// The data folder is named through a link, as /tmp is on macOS.
	alias := filepath.Join(filepath.Dir(folder), "alias")
	check(t, os.Symlink(folder, alias))
	data := filepath.Join(alias, "state")
	url := address(t, start(t, "serve", folder, "--data-dir", data, "--listen", "127.0.0.1:0"))
	token, err := harness.Run("token", "create", "--name", "test", "--role", "admin", "--data-dir", data)
	check(t, err)
	for _, row := range completed(t, harness.Client{URL: url, Token: token}, 1, 1).Coverage {
		if row.Files > 1 {
			t.Errorf("%s saw %d files of a folder that has one", row.Scanner, row.Files)
		}
	}
}
