package engine_test

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine"
)

// behaviours are what a pretended engine can do. One that returns text reports it as a finding in a.txt.
var behaviours = map[string]func(tree string, args []string) string{
	"finds":   func(tree string, _ []string) string { return "in " + tree + "/a.txt" },
	"version": func(string, []string) string { fmt.Println("pretender 4.5.6"); return "" },
	"reads": func(tree string, _ []string) string {
		return fmt.Sprint(must(os.ReadDir(tree)), string(must(os.ReadFile(tree+"/a.txt"))))
	},
	"crashes": func(tree string, _ []string) string {
		fmt.Fprintf(os.Stderr, "first line\n\x1b[31mcannot open %s/a.txt from /opt/host/lib/x.so\n", tree)
		os.Exit(3)
		return ""
	},
	"complains": func(tree string, _ []string) string {
		fmt.Fprintf(os.Stderr, "skipped %s/a.txt\n", tree)
		return "found"
	},
	"skips": func(string, []string) string {
		fmt.Print(`{"results":[],"errors":[],"paths":{"scanned":[]}}`)
		os.Exit(0)
		return ""
	},
	"silent":  func(string, []string) string { os.Exit(0); return "" },
	"babbles": func(string, []string) string { fmt.Print("<html>"); return "" },
	"hangs":   func(string, []string) string { time.Sleep(time.Hour); return "" },
	"floods":  func(string, []string) string { return flood(os.Stdout) },
	"shouts":  func(string, []string) string { return flood(os.Stderr) },
	"grows": func(string, []string) string {
		held := strings.Repeat("x", 1<<30)
		time.Sleep(time.Hour)
		runtime.KeepAlive(held)
		return ""
	},
	// Its child grows, or hangs, in what would be a session of its own.
	"spawns": func(tree string, args []string) string {
		command := exec.Command(os.Args[0], append([]string{"pretend", args[0], tree}, args[1:]...)...)
		command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		check(command.Start())
		check(os.WriteFile("spawned", nil, 0o600))
		time.Sleep(time.Hour)
		return ""
	},
}

func flood(stream *os.File) string {
	for block := make([]byte, 1<<20); ; {
		if _, err := stream.Write(block); err != nil {
			os.Exit(1)
		}
	}
}

func pretend(behaviour, tree string, args []string) int {
	message := must(json.Marshal(behaviours[behaviour](tree, args)))
	fmt.Printf(`{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"Other Name","rules":[{"id":"r1","shortDescription":{"text":"Rule"}}]}},
		"results":[{"ruleId":"r1","message":{"text":%s},"locations":[{"physicalLocation":
		{"artifactLocation":{"uri":"file://%s"},"region":{"startLine":2}}}]}]}]}`, message, filepath.Join(tree, "a.txt"))
	return 0
}

// order is what a scanner in another process is asked to do.
type order struct {
	Settings, Scratch, Dir, Engine string
}

// scanOnce prints the result of one scan as a gob.
func scanOnce(encoded string) int {
	var o order
	check(json.Unmarshal([]byte(encoded), &o))
	request := engine.Request{Scratch: o.Scratch, Engines: []string{o.Engine}}
	request.Snapshot.Dir, request.Snapshot.Files = o.Dir, []string{"a.txt"}
	var found finding.List
	outcome := must(must(engine.LoadTable(o.Settings)).Scan(context.Background(), request, &found))
	check(gob.NewEncoder(os.Stdout).Encode(result{outcome, found}))
	return 0
}
