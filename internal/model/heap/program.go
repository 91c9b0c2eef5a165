package heap

import (
	"os"
	"regexp"
	"strconv"
	"syscall"
)

// cleanMapping matches, in Linux's smaps, a read-only mapping of a file that has no page of its own.
const cleanMapping = `(?m)^([0-9a-f]+)-([0-9a-f]+) r-.p .* /.*\n(?:[^A\n].*\n)+Anonymous: +0 kB`

// unmapProgram lets go of the 60 MB of code and tables that only the libraries' initialisation touched,
// mostly Syft's. What is needed again comes back from the page cache. Other systems have no such file.
func unmapProgram() {
	mappings, _ := os.ReadFile("/proc/self/smaps")
	for _, match := range regexp.MustCompile(cleanMapping).FindAllSubmatch(mappings, -1) {
		start, _ := strconv.ParseUint(string(match[1]), 16, 64)
		end, _ := strconv.ParseUint(string(match[2]), 16, 64)
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, uintptr(start), uintptr(end-start), syscall.MADV_DONTNEED)
	}
}
