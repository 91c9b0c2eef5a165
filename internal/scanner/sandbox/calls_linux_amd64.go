package sandbox

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_X86_64

var (
	legacyModeCalls  = []uint32{unix.SYS_CHMOD}
	legacyOwnerCalls = []uint32{unix.SYS_CHOWN, unix.SYS_LCHOWN}
)
