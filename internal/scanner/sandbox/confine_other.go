//go:build !linux

package sandbox

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

func confine(Policy) ([]string, error) { return nil, nil }

// OwnNetwork does nothing, since only Linux has network namespaces.
func OwnNetwork(*syscall.SysProcAttr) {}

// Tethered returns the attributes for a program that must die with the thread that starts it,
// which only Linux offers.
func Tethered() *syscall.SysProcAttr { return nil }

// GroupExceeds reports whether a process group holds more than limit bytes.
func GroupExceeds(group int, limit int64) bool {
	listing, _ := exec.Command("/bin/ps", "-o", "rss=", "-g", strconv.Itoa(group)).Output()
	for field := range strings.FieldsSeq(string(listing)) {
		kibibytes, _ := strconv.ParseInt(field, 10, 64)
		limit -= kibibytes << 10
	}
	return limit < 0
}
