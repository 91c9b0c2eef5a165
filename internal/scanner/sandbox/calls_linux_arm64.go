package sandbox

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_AARCH64

var legacyModeCalls, legacyOwnerCalls []uint32
