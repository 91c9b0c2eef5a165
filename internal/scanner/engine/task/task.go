// Package task is what passes between the scanner and an engine's process, and what engines share.
package task

import (
	"fmt"

	"vaglio/internal/model/finding"
)

// The names of the built-in engines.
const (
	Secrets = "secrets"
	SBOM    = "sbom"
)

// SBOMFile is the SBOM's name in the engine's Work folder.
const SBOMFile = "sbom.cdx.json"

// Task is sent as a gob on the child's standard input. That pipe then stays open: when it closes,
// however the parent ended, the child ends its whole process group.
type Task struct {
	Engine string
	// Row is set for an external engine, and Program is its command's full path.
	Row     *Row
	Program string
	// OnlyVersion asks an external engine for its version and scans nothing.
	OnlyVersion bool
	// Root is the snapshot, and Files its files.
	Root  string
	Files []string
	// Exclusions tell a file that the project left out from one that is missing.
	Exclusions []string
	// Work is the only folder that the engine may write to. View is a path beside it, where an
	// external engine's read-only copy of the snapshot is built.
	Work, View string
	// MemoryBytes bounds the engine's memory and also its output.
	MemoryBytes int64
}

// NeedsLoopback reports whether the task's process must start in a network namespace of its own.
func (t *Task) NeedsLoopback() bool { return t.Row != nil && t.Row.Loopback && !t.OnlyVersion }

// NoLoopback is the coverage of an engine whose network namespace was refused. The host's loopback
// is no substitute, since the database and other local services listen there.
func (t *Task) NoLoopback(cause error) finding.Coverage {
	return Failure(t.Presentable(fmt.Sprintf("It needs a private loopback, and the system refused it a user and network namespace: %v.", cause)),
		"Allow the scanner to create user namespaces (see docs/engines.md), or turn the engine off in the project's settings.")
}

// Event is one gob on the child's standard output, with one field set. Coverage comes last.
type Event struct {
	Isolation []string
	Rule      *finding.Rule
	Draft     *finding.Draft
	Coverage  *finding.Coverage
}

// Failure is the coverage of an engine that gave no result.
func Failure(problem, remedy string) finding.Coverage {
	return finding.Coverage{Outcome: finding.Failed, Problems: []string{problem}, Remedy: remedy}
}
