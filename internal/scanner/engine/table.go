// Package engine runs scanning engines over a snapshot, side by side, each in a sandboxed child process.
package engine

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/engine/task"
)

//go:embed presets.toml
var presets string

// Table holds the engines that a server knows. The zero Table has only the built-in ones.
type Table struct {
	rows []task.Row
}

// LoadTable returns the built-in engines, the presets and the rows of settingsFile, if one is
// named. A row with a preset's name changes the keys that it sets and keeps the others.
func LoadTable(settingsFile string) (Table, error) {
	var table Table
	if err := table.add(presets); err != nil {
		return Table{}, fmt.Errorf("reading the engine presets: %w", err)
	}
	if settingsFile == "" {
		return table, nil
	}
	settings, err := os.ReadFile(settingsFile)
	if err == nil {
		err = table.add(string(settings))
	}
	if err != nil {
		return Table{}, fault.InvalidRequest.New("--engines %s: %w", settingsFile, err)
	}
	return table, nil
}

// Names lists every engine, installed or not.
func (t Table) Names() []string {
	return t.names(func(*task.Row) bool { return true })
}

// Installed lists the built-in engines and those whose program can be found. It starts no process.
func (t Table) Installed() []string {
	return t.names(func(row *task.Row) bool {
		_, err := locate(row)
		return err == nil
	})
}

func (t Table) names(keep func(*task.Row) bool) []string {
	var names []string
	for _, engine := range builtIns {
		names = append(names, engine.name)
	}
	for i := range t.rows {
		if keep(&t.rows[i]) {
			names = append(names, t.rows[i].Name)
		}
	}
	return names
}

func (t Table) row(name string) *task.Row {
	if i := slices.IndexFunc(t.rows, func(row task.Row) bool { return row.Name == name }); i >= 0 {
		return &t.rows[i]
	}
	return nil
}

// locate finds the row's program. Its error is fit for coverage.
func locate(row *task.Row) (string, error) {
	program, err := exec.LookPath(row.Command[0])
	if err != nil {
		return "", fmt.Errorf("the program %s was not found", filepath.Base(row.Command[0]))
	}
	for _, needed := range row.Read {
		if _, err := os.Stat(needed); err != nil {
			return "", fmt.Errorf("%s, which it needs, was not found", filepath.Base(needed))
		}
	}
	return filepath.Abs(program)
}
