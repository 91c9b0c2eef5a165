package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"vaglio/test/harness"
)

var (
	// mistake matches the errors that no fault explains: bad data, a broken constraint, a deadlock, bad SQL and a missing row.
	mistake = regexp.MustCompile(`SQLSTATE (21|22|23|40|42)|no rows in result set`)
	// overtaken matches a request whose subject was deleted under it, which is answered as "not found", and a worker
	// whose job was ended and deleted meanwhile. What a job's owner meets is in the job's history, and is checked there.
	overtaken = regexp.MustCompile(`an API request failed.*(SQLSTATE 23503|no rows in result set)| job=\d+ .*no rows in result set`)
)

// node is a host with one of the roles. Its process comes and goes; its data folder stays.
type node struct {
	world      *world
	role, name string
	flags      []string
	link       *link
	// gateway leads to a worker's scanner, unless that is its child.
	gateway *gateway
	// disk holds a scanner's spool and scratch folder, where a tmpfs could be mounted.
	disk *disk

	// struck is held by the fault that is working on this node.
	struck  sync.Mutex
	process *harness.Process
	url     atomic.Pointer[string]
}

func (n *node) folder() string { return filepath.Join(n.world.scratch, n.name) }
func (n *node) spool() string  { return filepath.Join(n.folder(), "spool") }

// address is where the node listens, or empty while it is down.
func (n *node) address() string {
	if url := n.url.Load(); url != nil {
		return *url
	}
	return ""
}

// identity is how the names of this process's claims begin.
func (n *node) identity() string { return fmt.Sprintf("%s/%d/", n.name, n.process.Cmd.Process.Pid) }

func (n *node) spawn() error {
	command, err := harness.Command(slices.Concat([]string{n.role, "--data-dir", n.folder()}, n.flags)...)
	if err != nil {
		return err
	}
	command.Env = append(command.Env, "VAGLIO_SCANNER_TOKEN="+scannerToken)
	// The terminal's Ctrl-C is for the test, which then stops its hosts in order.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if n.link != nil {
		command.Env = append(command.Env, "VAGLIO_DATABASE_URL="+n.world.urlThrough(n.link, n.name))
	}
	n.process, err = harness.Start(command)
	return err
}

// start returns once the process is at work.
func (n *node) start() error {
	err := n.spawn()
	if err != nil {
		return err
	}
	var url string
	switch n.role {
	case "web":
		url, err = n.process.Await(`Vaglio is at (\S+)\n`)
	case "scanner":
		url, err = n.process.Await(`url=(\S+)\n`)
	default:
		if !n.world.await(`SELECT FROM workers WHERE starts_with(name, $1)`, n.identity()) {
			err = fmt.Errorf("%s did not announce itself:\n%s", n.name, n.process.Output())
		}
	}
	n.url.Store(&url)
	return err
}

func (n *node) restart() {
	if err := n.start(); err != nil {
		n.world.violate(keepsRunning, "%v", err)
	}
}

func (n *node) kill() { n.end(n.process.Kill) }

func (n *node) stop() {
	n.end(func() {
		if err := n.process.Stop(); err != nil {
			n.world.violate(keepsRunning, "%s did not stop cleanly: %v", n.name, err)
		}
	})
}

// end notes the process's descendants, none of which may outlive the run, and keeps its log.
func (n *node) end(how func()) {
	select {
	case <-n.process.Done:
		n.world.violate(keepsRunning, "%s ended by itself", n.name)
	default:
	}
	n.url.Store(nil)
	family := n.family()
	how()
	output := n.process.Output()
	if strings.Contains(output, "panic") {
		n.world.violate(keepsRunning, "%s panicked", n.name)
	}
	for line := range strings.Lines(output) {
		if mistake.MatchString(line) && !overtaken.MatchString(line) {
			n.world.violate(noMistake, "%s", line)
		}
	}
	w := n.world
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.bereaved = append(w.bereaved, family...)
	_ = os.WriteFile(filepath.Join(w.logs, fmt.Sprintf("%s-%d.log", n.name, n.process.Cmd.Process.Pid)), []byte(output), 0o600)
}

func (n *node) family() []harness.Relative {
	family, err := harness.Descendants(n.process.Cmd.Process.Pid)
	if err != nil {
		n.world.t.Errorf("list the processes: %v", err)
	}
	return family
}
