// Package sandbox confines the calling process, and all that it starts, to what an engine needs.
package sandbox

import (
	"errors"
	"fmt"
	"syscall"
)

// The protections that Enter can report.
const (
	// Files means that nothing can be opened but the policy's paths and the system's program files.
	Files = "files"
	// Network means that no socket can be opened, of any family.
	Network = "network"
	// Loopback takes the place of Network: TCP works, but only between the sandbox's own processes.
	Loopback = "loopback"
	// Privileges means that the process holds no capability and can gain none.
	Privileges = "privileges"
	// Signals means that no process outside the sandbox can be signalled.
	Signals = "signals"
)

// ErrLoopback means that the process has a network namespace, but is not allowed to set it up.
var ErrLoopback = errors.New("its loopback could not be turned on")

// Policy says what a confined process may use.
type Policy struct {
	// Read are folders to read, and Write folders to read and change. Neither may be executed from.
	Read, Write []string
	// Programs are files and folders to read and execute, where they exist. If there are any,
	// the system's programs and libraries come with them.
	Programs []string
	// Unpacks is for a program that unpacks itself: it may set file modes and execute what it writes.
	Unpacks bool
	// Loopback allows TCP sockets. Set it only in a process that was started with OwnNetwork.
	Loopback bool
	// MaxFileBytes bounds each file that is written.
	MaxFileBytes uint64
}

// Enter confines the process for good and returns the protections that are in force. What the
// system does not offer is left out of that list; what it offers and then refuses is an error.
func Enter(policy Policy) ([]string, error) {
	for resource, most := range map[int]uint64{syscall.RLIMIT_CORE: 0, syscall.RLIMIT_FSIZE: policy.MaxFileBytes} {
		var limit syscall.Rlimit
		if err := syscall.Getrlimit(resource, &limit); err != nil {
			return nil, fmt.Errorf("reading a resource limit: %w", err)
		}
		most = min(most, limit.Cur)
		if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: most, Max: most}); err != nil {
			return nil, fmt.Errorf("setting a resource limit: %w", err)
		}
	}
	return confine(policy)
}
