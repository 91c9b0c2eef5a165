package sandbox

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
	"kernel.org/pub/linux/libs/security/libcap/psx"
)

// Folders are named one by one, because data is kept under /usr/local/var and /usr/src too,
// and /etc holds passwords.
var (
	systemPrograms = []string{
		"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store",
		"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share",
		"/usr/local/bin", "/usr/local/lib", "/usr/local/lib64", "/usr/local/libexec",
		"/etc/ld.so.cache", "/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/localtime",
		"/etc/os-release", "/etc/mime.types", "/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs",
	}
	systemFacts = []string{"/dev/zero", "/dev/urandom", "/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu"}
)

const (
	// Landlock's first version forbids moving a file between folders, and cannot be told otherwise.
	abiRefer  = 2
	abiScopes = 6
)

func confine(policy Policy) ([]string, error) {
	var isolation []string
	network := Network
	if policy.Loopback {
		if err := raiseLoopback(); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrLoopback, err)
		}
		network = Loopback
	}
	if err := ll.AllThreadsPrctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("giving up new privileges: %w", err)
	}
	// This comes first because, in a build with cgo, it finds the threads in /proc.
	if err := dropCapabilities(); err != nil {
		return nil, fmt.Errorf("dropping capabilities: %w", err)
	}
	if abi, err := ll.LandlockGetABIVersion(); err == nil && abi > 0 {
		if err := restrictFiles(policy, abi); err != nil {
			return nil, fmt.Errorf("restricting files: %w", err)
		}
		isolation = append(isolation, Files)
		if abi >= abiScopes {
			isolation = append(isolation, Signals)
		}
	}
	if seccompOffered() {
		if err := restrictCalls(policy); err != nil {
			return nil, fmt.Errorf("restricting system calls: %w", err)
		}
		isolation = append(isolation, network)
	}
	return append(isolation, Privileges), nil
}

func restrictFiles(policy Policy, abi int) error {
	const (
		read  = ll.AccessFSReadFile | ll.AccessFSReadDir
		write = read | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile |
			ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSym | ll.AccessFSMakeFifo
	)
	var rules []landlock.Rule
	allow := func(access landlock.AccessFSSet, paths ...string) {
		for _, name := range paths {
			switch info, err := os.Stat(name); {
			case err != nil:
			case info.IsDir():
				rules = append(rules, landlock.PathAccess(access, name))
			default:
				rules = append(rules, landlock.PathAccess(access&^ll.AccessFSReadDir, name))
			}
		}
	}
	allow(read, slices.Concat(policy.Read, systemFacts)...)
	allow(read|ll.AccessFSWriteFile, os.DevNull)
	allow(write, policy.Write...)
	if policy.Unpacks {
		allow(ll.AccessFSExecute, policy.Write...)
	}
	if abi >= abiRefer {
		allow(ll.AccessFSRefer, policy.Write...)
	}
	if len(policy.Programs) > 0 {
		allow(read|ll.AccessFSExecute, slices.Concat(policy.Programs, systemPrograms)...)
	}
	config := landlock.V11.BestEffort()
	if policy.Loopback {
		// The namespace bounds TCP instead, and "localhost" has to resolve.
		config.HandledAccessNet = 0
		allow(read, "/etc/hosts")
	}
	return config.Restrict(rules...)
}

// dropCapabilities leaves root no more than any owner of a file. Without new privileges, no exec brings them back.
func dropCapabilities() error {
	header, none := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &[2]unix.CapUserData{}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(header)
	pinner.Pin(none)
	if _, _, errno := psx.Syscall3(unix.SYS_CAPSET, uintptr(unsafe.Pointer(header)), uintptr(unsafe.Pointer(none)), 0); errno != 0 {
		return errno
	}
	return nil
}

// Tethered returns the attributes for a program that must die with the thread that starts it.
func Tethered() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
