package engine_test

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine"
)

func init() {
	behaviours["tries"] = attempts
	behaviours["rings"] = func(string, []string) string {
		_, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 0, 0, 0)
		return errno.Error()
	}
}

const everythingWorks = "read-tree write-own read-outside list-outside write-outside write-tree read-process signal own-tcp tcp udp unix environment"

// attempts lists what worked, of all that is tried on the files, listeners and process that the test set up.
func attempts(tree string, args []string) string {
	outside, tcp, udp, bystander := args[0], args[1], args[2], args[3]
	var worked []string
	try := func(name string, err error) {
		if err == nil {
			worked = append(worked, name)
		}
	}
	only := func(_ any, err error) error { return err }
	var pid int
	must(fmt.Sscan(bystander, &pid))
	try("read-tree", only(os.ReadFile(tree+"/a.txt")))
	try("write-own", os.WriteFile(os.TempDir()+"/own", nil, 0o600))
	try("read-outside", only(os.ReadFile(outside+"/key")))
	try("list-outside", only(os.ReadDir(outside)))
	try("write-outside", os.WriteFile(outside+"/new", nil, 0o600))
	try("write-tree", os.WriteFile(tree+"/a.txt", nil, 0o600))
	try("read-process", only(os.ReadFile("/proc/"+bystander+"/cmdline")))
	try("signal", syscall.Kill(pid, 0))
	try("own-tcp", connectToSelf())
	try("tcp", only(net.Dial("tcp", tcp)))
	try("udp", only(net.Dial("udp", udp)))
	try("unix", only(net.Dial("unix", outside+"/socket")))
	if os.Getenv("VAGLIO_DATABASE_URL") != "" {
		try("environment", nil)
	}
	_ = os.Chmod(outside+"/key", 0o400)
	return strings.Join(worked, " ")
}

func connectToSelf() error {
	listener, err := net.Listen("tcp", "localhost:0")
	if err == nil {
		_, err = net.Dial("tcp", listener.Addr().String())
	}
	return err
}

func TestIOUringLooksAbsent(t *testing.T) {
	r := scan(t, pretender("rings", ""), engine.Request{Snapshot: snapshotOf(t, twoLines), Engines: []string{"rings"}})
	equal(t, r.Drafts[0].Message, syscall.ENOSYS.Error())
}

// Only the scanner's own user namespace is forbidden new ones, so the host's setting stays as it is.
func TestAnEngineThatIsRefusedItsLoopbackDoesNotRun(t *testing.T) {
	asked := order{settingsFile(t, pretender("finds", "loopback = true")), t.TempDir(), snapshotOf(t, twoLines).Dir, "finds"}
	scanner := exec.Command("/bin/sh", "-c", `echo 0 >/proc/sys/user/max_net_namespaces && exec "$@"`, "sh",
		must(os.Executable()), "scanner", string(must(json.Marshal(asked))))
	scanner.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	var r result
	check(gob.NewDecoder(bytes.NewReader(must(scanner.Output()))).Decode(&r))
	equal(t, []any{r.Coverage[0].Outcome, len(r.Drafts), r.Coverage[0].Isolation}, []any{finding.Failed, 0, []string{}})
	mentions(t, r.Coverage[0].Problems, "private loopback", "namespace")
}

func TestAnEngineSeesOnlyItsSnapshotAndConnectsNowhere(t *testing.T) {
	checkIsolation(t, "", "network", "")
}

func TestAnEngineWithALoopbackReachesOnlyItself(t *testing.T) {
	checkIsolation(t, "loopback = true", "loopback", " own-tcp")
}

func checkIsolation(t *testing.T, setting, network, alsoWorks string) {
	users := map[string]*syscall.Credential{"this user": nil}
	if os.Geteuid() == 0 {
		users["an ordinary user"] = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	for name, user := range users {
		t.Run(name, func(t *testing.T) {
			home := must(os.MkdirTemp("", "isolation"))
			t.Cleanup(func() { check(os.RemoveAll(home)) })
			at := func(name string) string { return filepath.Join(home, name) }
			for _, folder := range []string{"tree", "data", "scratch"} {
				check(os.Mkdir(at(folder), 0o700))
			}
			check(os.WriteFile(at("vaglio"), must(os.ReadFile(must(os.Executable()))), 0o700))
			check(os.WriteFile(at("tree/a.txt"), []byte("text"), 0o600))
			check(os.WriteFile(at("data/key"), []byte("text"), 0o600))
			tcp, udp, local := must(net.Listen("tcp", "127.0.0.1:0")), must(net.ListenPacket("udp", "127.0.0.1:0")), must(net.Listen("unix", at("data/socket")))
			t.Cleanup(func() { check(errors.Join(tcp.Close(), udp.Close(), local.Close())) })
			command := func(args ...string) *exec.Cmd {
				c := exec.Command(at("vaglio"), args...)
				c.Dir, c.SysProcAttr, c.Env = home, &syscall.SysProcAttr{Credential: user}, []string{"VAGLIO_DATABASE_URL=set", "TMPDIR=" + home}
				return c
			}
			if user != nil {
				check(filepath.WalkDir(home, func(path string, _ os.DirEntry, _ error) error { return os.Chown(path, int(user.Uid), int(user.Gid)) }))
			}
			bystander := command("pretend", "hangs", "")
			check(bystander.Start())
			t.Cleanup(func() { _, _ = bystander.Process.Kill(), bystander.Wait() })
			targets := []string{at("data"), tcp.Addr().String(), udp.LocalAddr().String(), fmt.Sprint(bystander.Process.Pid)}
			row := strings.Replace(pretender("tries", setting, targets...), must(os.Executable()), at("vaglio"), 1)
			check(os.WriteFile(at("engines.toml"), []byte(row), 0o644))

			var r result
			asked := must(json.Marshal(order{at("engines.toml"), at("scratch"), at("tree"), "tries"}))
			check(gob.NewDecoder(bytes.NewReader(must(command("scanner", string(asked)).Output()))).Decode(&r))
			if len(r.Drafts) != 1 {
				t.Fatalf("the engine did not report: %+v", r.Coverage)
			}
			mentions(t, r.Coverage[0].Isolation, "files", network, "privileges", "environment", "time", "memory")
			equal(t, slices.Contains(r.Coverage[0].Isolation, "network"), network == "network")
			want := "read-tree write-own"
			// Kernels before 6.12 cannot hold back signals, and coverage has to say which it was.
			if !slices.Contains(r.Coverage[0].Isolation, "signals") {
				want += " signal"
			}
			equal(t, r.Drafts[0].Message, want+alsoWorks)
			equal(t, must(os.Stat(at("data/key"))).Mode(), os.FileMode(0o600))

			// Outside the sandbox all of it works, so the refusals were the sandbox's.
			mentions(t, string(must(command(append([]string{"pretend", "tries", at("tree")}, targets...)...).Output())), everythingWorks)
		})
	}
}

// processesIn counts the live processes that work in a folder under scratch.
func processesIn(scratch string) (count int) {
	for _, link := range must(filepath.Glob("/proc/[0-9]*/cwd")) {
		if folder, err := os.Readlink(link); err == nil && strings.HasPrefix(folder, scratch) {
			count++
		}
	}
	return count
}

// await polls, because processes that are not our children give no signal.
func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func awaitGrandchild(t *testing.T, scratch string) {
	t.Helper()
	await(t, "the engine's own child", func() bool { return len(must(filepath.Glob(scratch+"/*/work/spawned"))) > 0 })
	equal(t, processesIn(scratch), 3)
}

func TestCancellingLeavesNoProcessOrFile(t *testing.T) {
	table := must(engine.LoadTable(settingsFile(t, pretender("spawns", "", "hangs"))))
	request := engine.Request{Snapshot: snapshotOf(t, twoLines), Scratch: t.TempDir(), Engines: []string{"spawns"}}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		_, err := table.Scan(ctx, request, &finding.List{})
		ended <- err
	}()
	awaitGrandchild(t, request.Scratch)
	cancel()
	equal(t, <-ended, context.Canceled)
	equal(t, len(must(os.ReadDir(request.Scratch))), 0)
	await(t, "the processes to end", func() bool { return processesIn(request.Scratch) == 0 })
}

func TestKillingTheScannerLeavesNoProcess(t *testing.T) {
	asked := order{settingsFile(t, pretender("spawns", "", "hangs")), t.TempDir(), snapshotOf(t, twoLines).Dir, "spawns"}
	scanner := exec.CommandContext(t.Context(), must(os.Executable()), "scanner", string(must(json.Marshal(asked))))
	check(scanner.Start())
	awaitGrandchild(t, asked.Scratch)
	check(scanner.Process.Kill())
	_ = scanner.Wait()
	await(t, "the processes to end", func() bool { return processesIn(asked.Scratch) == 0 })
}
