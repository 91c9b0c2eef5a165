package sandbox

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

// GroupExceeds reports whether a process group holds more than limit bytes. Address-space limits cannot do
// this: they count one process, and Go, Java and Node reserve far more than they use.
func GroupExceeds(group int, limit int64) bool {
	members := membersOf(group)
	// Resident sizes are cheap to read but count shared pages once a process, so the dearer shares decide.
	return total(members, "status", "VmRSS:") > limit && total(members, "smaps_rollup", "Pss:") > limit
}

func membersOf(group int) []string {
	entries, _ := os.ReadDir("/proc")
	var members []string
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if its, err := syscall.Getpgid(pid); err == nil && its == group {
				members = append(members, entry.Name())
			}
		}
	}
	return members
}

func total(pids []string, file, label string) (bytes int64) {
	for _, pid := range pids {
		text, _ := os.ReadFile("/proc/" + pid + "/" + file)
		_, rest, _ := strings.Cut(string(text), "\n"+label)
		number, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		kibibytes, _ := strconv.ParseInt(number, 10, 64)
		bytes += kibibytes << 10
	}
	return bytes
}
