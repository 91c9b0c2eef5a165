package sandbox

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

var (
	// io_uring could open a socket without the filter seeing it. Its calls are answered as by a kernel
	// that lacks them, because Semgrep and Opengrep fall back on that and abort on a refusal.
	absentCalls = []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER}
	// These reach data that has no path, and so is beyond Landlock.
	refusedCalls = []uint32{
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_SYSLOG, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN,
		unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_UNSHARE, unix.SYS_SETNS,
		unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL, unix.SYS_MSGRCV, unix.SYS_MSGSND,
	}
	// These succeed and do nothing, since programs give up when they fail. No process can then leave
	// the group by which it is measured and ended, or change the mode or owner of a file outside.
	ignoredCalls = []uint32{
		unix.SYS_SETSID, unix.SYS_SETPGID,
		unix.SYS_FCHOWN, unix.SYS_FCHOWNAT,
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
	}
	modeCalls = []uint32{unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2}
)

func seccompOffered() bool {
	action := uint32(unix.SECCOMP_RET_ERRNO)
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_GET_ACTION_AVAIL, 0, uintptr(unsafe.Pointer(&action)))
	return errno == 0 && architecture != 0
}

func restrictCalls(policy Policy) error {
	ignored := slices.Concat(ignoredCalls, legacyOwnerCalls)
	if !policy.Unpacks {
		ignored = slices.Concat(ignored, modeCalls, legacyModeCalls)
	}
	filter := callFilter(ignored, policy.Loopback)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	thread, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program)))
	runtime.KeepAlive(filter)
	if errno != 0 {
		return errno
	}
	if thread != 0 {
		return fmt.Errorf("thread %d did not take the filter", thread)
	}
	return nil
}

func callFilter(ignored []uint32, allowTCP bool) []unix.SockFilter {
	const (
		// Offsets in the kernel's seccomp_data.
		number, arch, firstArgument, secondArgument, thirdArgument = 0, 4, 16, 24, 32

		x32Calls       = 0x40000000
		socketTypeMask = 0xf
		refuse         = unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)
		absent         = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
		ignore         = unix.SECCOMP_RET_ERRNO
	)
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	branch := func(test uint16, value uint32, skipIfTrue, skipIfFalse uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: skipIfTrue, Jf: skipIfFalse}
	}
	answer := func(action uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
	}

	filter := []unix.SockFilter{
		load(arch), branch(unix.BPF_JEQ, architecture, 1, 0), answer(refuse),
		load(number), branch(unix.BPF_JGE, x32Calls, 0, 1), answer(refuse),
	}
	for _, call := range refusedCalls {
		filter = append(filter, branch(unix.BPF_JEQ, call, 0, 1), answer(refuse))
	}
	for _, call := range ignored {
		filter = append(filter, branch(unix.BPF_JEQ, call, 0, 1), answer(ignore))
	}
	for _, call := range absentCalls {
		filter = append(filter, branch(unix.BPF_JEQ, call, 0, 1), answer(absent))
	}

	keepSocketType := unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: socketTypeMask}
	onSocket := []unix.SockFilter{answer(refuse)}
	if allowTCP {
		// Other families stay refused: a Unix socket with a path, for one, reaches past a network namespace.
		onSocket = []unix.SockFilter{
			load(firstArgument), branch(unix.BPF_JEQ, unix.AF_INET, 2, 0), branch(unix.BPF_JEQ, unix.AF_INET6, 1, 0), answer(refuse),
			load(secondArgument), keepSocketType, branch(unix.BPF_JEQ, unix.SOCK_STREAM, 1, 0), answer(refuse),
			load(thirdArgument), branch(unix.BPF_JEQ, unix.IPPROTO_IP, 2, 0), branch(unix.BPF_JEQ, unix.IPPROTO_TCP, 1, 0), answer(refuse),
			answer(unix.SECCOMP_RET_ALLOW),
		}
	}
	filter = append(append(filter, branch(unix.BPF_JEQ, unix.SYS_SOCKET, 0, uint8(len(onSocket)))), onSocket...)

	// A connected pair is a pipe between an engine's own processes, but a datagram pair can also send elsewhere.
	return append(filter,
		branch(unix.BPF_JEQ, unix.SYS_SOCKETPAIR, 0, 5),
		load(secondArgument), keepSocketType,
		branch(unix.BPF_JEQ, unix.SOCK_STREAM, 2, 0), branch(unix.BPF_JEQ, unix.SOCK_SEQPACKET, 1, 0), answer(refuse),
		answer(unix.SECCOMP_RET_ALLOW),
	)
}
