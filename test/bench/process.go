package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"vaglio/internal/queue/roster"
)

// processes returns the server and its scanner. PostgreSQL is not one of them.
func (b *bench) processes() []string {
	server := strconv.Itoa(b.Cmd.Process.Pid)
	found := []string{server}
	for _, list := range must(filepath.Glob("/proc/" + server + "/task/*/children")) {
		children, _ := os.ReadFile(list) // A thread may have ended.
		for _, pid := range strings.Fields(string(children)) {
			if arguments, _ := os.ReadFile("/proc/" + pid + "/cmdline"); strings.Contains(string(arguments), "\x00scanner\x00") {
				found = append(found, pid)
			}
		}
	}
	expect(len(found) == 2, "found the processes %v", found)
	return found
}

func megabytes(pid, file, field string) float64 {
	text := must(os.ReadFile("/proc/" + pid + "/" + file))
	kibibytes := regexp.MustCompile(`(?m)^` + field + `:\s+(\d+) kB`).FindSubmatch(text)[1]
	return must(strconv.ParseFloat(string(kibibytes), 64)) * 1024 / 1e6
}

// peak returns the most that either process held resident during the work.
func (b *bench) peak(work func()) (most float64) {
	for _, pid := range b.processes() {
		check(os.WriteFile("/proc/"+pid+"/clear_refs", []byte("5"), 0))
	}
	work()
	for _, pid := range b.processes() {
		most = max(most, megabytes(pid, "status", "VmHWM"))
	}
	return most
}

func (b *bench) start() {
	var times samples
	for range 5 {
		check(b.Stop())
		times = append(times, timed(func() {
			check(b.Resume())
			check(b.Call("GET", "/projects", nil, nil))
		}))
	}
	report("warm start to ready, PostgreSQL included", ms(times.median()), "ms")

	time.Sleep(roster.Interval + 5*time.Second) // Past the first round of background work.
	// The program's own code is left out: those pages are the file's, and the system takes them back when it needs to.
	var private float64
	for _, pid := range b.processes() {
		private += megabytes(pid, "status", "RssAnon")
	}
	report("idle private memory of server and scanner together", private, "MB")
}
