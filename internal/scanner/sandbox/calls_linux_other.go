//go:build linux && !amd64 && !arm64

package sandbox

// There is no filter for other processors, and coverage says so.
const architecture = 0

var legacyModeCalls, legacyOwnerCalls []uint32
