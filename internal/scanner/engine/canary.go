package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/source"
)

const canaryTimeout = 5 * time.Minute

// canarySecret fills in {secret}, so that no settings file has to hold something that looks like a token.
var canarySecret = fmt.Sprintf("%x", sha256.Sum256([]byte("canary")))[:36]

// canaryResult is what one test of an engine showed.
type canaryResult struct {
	Version string `json:"version"`
	// Problem is empty if the engine passed.
	Problem string `json:"problem"`
	// Missed marks the failure that a scan would not notice: the engine reported success, but overlooked a flaw.
	Missed bool `json:"missed"`
}

// runCanary runs the engine on its canary tree, exactly as a scan would. An engine without one only has to tell its version.
func runCanary(ctx context.Context, row task.Row, program, scratch string) canaryResult {
	if len(row.Canary) == 0 {
		version, err := versionOf(ctx, &row, program, scratch)
		if err != nil {
			return canaryResult{Problem: "It does not start in the sandbox. " + err.Error()}
		}
		return canaryResult{Version: version}
	}
	tree, err := plant(row.Canary, filepath.Join(scratch, "tree"))
	if err != nil {
		return canaryResult{Problem: "Its canary could not be written to the scanner's folder. Check that folder's space and permissions."}
	}
	row.Command = slices.Concat(row.Command, row.CanaryArguments)
	found := map[string]bool{}
	request := Request{Snapshot: tree, Scratch: scratch, Timeout: canaryTimeout}
	coverage := Table{rows: []task.Row{row}}.run(ctx, row.Name, request, func(event *task.Event) {
		if event.Draft != nil {
			found[event.Draft.Rule] = true
		}
	})

	result := canaryResult{Version: coverage.Version}
	missed := slices.DeleteFunc(slices.Clone(row.CanaryRules), func(rule string) bool { return found[rule] })
	switch {
	case coverage.Outcome == finding.NotApplicable:
		result.Problem = "Its canary has no file that it applies to."
	case coverage.Outcome != finding.Covered:
		result.Problem = "It failed on its canary. " + strings.Join(coverage.Problems, " ")
	case len(missed) > 0:
		result.Missed = true
		result.Problem = fmt.Sprintf("It missed a flaw planted in its canary (%s), so some of its checks are absent or turned off.", strings.Join(missed, ", "))
	case len(found) == 0:
		result.Missed, result.Problem = true, "It found nothing in its canary, where a flaw is planted."
	}
	return result
}

func plant(files map[string]string, folder string) (source.Snapshot, error) {
	tree := source.Snapshot{Dir: folder, Files: slices.Sorted(maps.Keys(files))}
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return tree, err
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(content, "{secret}", canarySecret)), 0o600); err != nil {
			return tree, err
		}
	}
	return tree, nil
}
