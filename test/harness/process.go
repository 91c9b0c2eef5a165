// Package harness runs the real binary on loopback, for system tests and the benchmark.
package harness

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Binary returns VAGLIO_TEST_BINARY, or else builds the program into the checkout's .bin.
var Binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("VAGLIO_TEST_BINARY"); path != "" {
		return path, nil
	}
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), ".bin", "vaglio")
	build := exec.Command("go", "build", "-o", path, "vaglio/cmd/vaglio")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building: %w\n%s", err, output)
	}
	return path, nil
})

// Command prepares the binary to run offline, without the caller's own VAGLIO_ settings. Its PATH leaves
// out the external engines that make installs, whose canaries every server would otherwise run.
func Command(arguments ...string) (*exec.Cmd, error) {
	binary, err := Binary()
	command := exec.Command(binary, arguments...)
	command.Env = []string{"VAGLIO_OFFLINE=true"}
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "VAGLIO_") {
			command.Env = append(command.Env, variable)
		}
	}
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool { return strings.HasSuffix(folder, "vaglio-dev/engines/bin") })
	command.Env = append(command.Env, "PATH="+strings.Join(folders, string(filepath.ListSeparator)))
	return command, err
}

// Run runs a command to its end and returns what it printed. The error includes its standard error.
func Run(arguments ...string) (string, error) {
	command, err := Command(arguments...)
	if err != nil {
		return "", err
	}
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("vaglio %s: %w: %s", arguments[0], err, exit.Stderr)
	}
	return strings.TrimSpace(string(output)), err
}

// Process is a running command whose output is kept.
type Process struct {
	Cmd *exec.Cmd
	// Done is closed when it has ended.
	Done chan struct{}

	mutex  sync.Mutex
	output bytes.Buffer
	wrote  chan struct{}
	err    error
}

// Start starts a command made by Command.
func Start(command *exec.Cmd) (*Process, error) {
	p := &Process{Cmd: command, Done: make(chan struct{}), wrote: make(chan struct{})}
	command.Stdout, command.Stderr, command.WaitDelay = p, p, time.Second
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.Done)
		p.err = command.Wait()
	}()
	return p, nil
}

func (p *Process) Write(data []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	close(p.wrote)
	p.wrote = make(chan struct{})
	return p.output.Write(data)
}

// Output is all that the process and its children have printed.
func (p *Process) Output() string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.output.String()
}

// Await returns the pattern's first group once the process has printed a match.
func (p *Process) Await(pattern string) (string, error) {
	expression, limit := regexp.MustCompile(pattern), time.After(2*time.Minute)
	for ended := false; ; {
		p.mutex.Lock()
		match, wrote := expression.FindStringSubmatch(p.output.String()), p.wrote
		p.mutex.Unlock()
		if match != nil {
			return match[len(match)-1], nil
		}
		if ended {
			return "", fmt.Errorf("vaglio never printed %q:\n%s", pattern, p.Output())
		}
		select {
		case <-wrote:
		case <-p.Done:
			ended = true
		case <-limit:
			ended = true
		}
	}
}

// Stop interrupts the process as Ctrl-C would, and returns how it ended.
func (p *Process) Stop() error {
	_ = p.Cmd.Process.Signal(syscall.SIGCONT)
	_ = p.Cmd.Process.Signal(os.Interrupt)
	select {
	case <-p.Done:
		return p.err
	case <-time.After(time.Minute):
		p.Kill()
		return errors.New("vaglio did not stop within a minute")
	}
}

// Kill ends the process without warning.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill()
	<-p.Done
}

// Eventually reports whether the condition comes true within a minute. It is for what sends no signal.
func Eventually(condition func() bool) bool {
	limit := time.Now().Add(time.Minute)
	for pause := time.Millisecond; !condition(); pause = min(2*pause, 25*time.Millisecond) {
		if time.Now().After(limit) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
