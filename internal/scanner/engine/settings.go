package engine

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/language"
	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/report"
	"vaglio/internal/scanner/source"
)

// matcherName is the coverage row of the dependency matcher, which the scanner runs itself.
const matcherName = "dependencies"

// add reads a file of engines. An entry with the name of a known engine changes only the keys that it sets.
func (t *Table) add(settings string) error {
	var entries struct {
		Engine []map[string]any `toml:"engine"`
	}
	if err := cmp.Or(checkKeysAndTypes(settings), toml.Unmarshal([]byte(settings), &entries)); err != nil {
		return err
	}
	var seen []string
	for _, entry := range entries.Engine {
		name, _ := entry["name"].(string)
		if slices.Contains(seen, name) {
			return fmt.Errorf("engine %q appears twice", name)
		}
		seen = append(seen, name)
		if t.row(name) == nil {
			t.rows = append(t.rows, task.Row{Name: name, Title: name, ExitCodes: []int{0}})
		}
		row := t.row(name)
		resetDependentKeys(row, entry)
		changes, err := toml.Marshal(entry)
		if err := cmp.Or(err, toml.Unmarshal(changes, row), check(row)); err != nil {
			return fmt.Errorf("engine %q: %w", row.Name, err)
		}
	}
	return nil
}

// resetDependentKeys drops a preset's values that only make sense with a key that the entry replaces.
func resetDependentKeys(row *task.Row, entry map[string]any) {
	if _, replaced := entry["severity"]; replaced {
		row.HighRules = nil
	}
	if _, replaced := entry["canary"]; replaced {
		row.Canary, row.CanaryRules, row.CanaryArguments = nil, nil, nil
	}
}

// checkKeysAndTypes decodes the file as it was written, so that an error has the right line.
func checkKeysAndTypes(settings string) error {
	var file struct {
		Engine []task.Row `toml:"engine"`
	}
	err := toml.NewDecoder(strings.NewReader(settings)).DisallowUnknownFields().Decode(&file)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		return fmt.Errorf("unknown key %s", strings.Join(unknown.Errors[0].Key(), "."))
	}
	if invalid, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := invalid.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

func check(row *task.Row) error {
	switch {
	case row.Name == "" || len(row.Name) > 40 || strings.Trim(row.Name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "":
		return errors.New("name takes 1 to 40 lower-case letters, digits, hyphens and underscores")
	case row.Name == matcherName || slices.Contains(Table{}.Names(), row.Name):
		return errors.New("that name belongs to a built-in engine")
	case !slices.ContainsFunc(row.Command, func(word string) bool { return strings.Contains(word, "{source}") }):
		return errors.New("command must name the tree to scan, as {source}")
	case strings.Contains(row.Command[0], "{"):
		return errors.New("command must start with an installed program")
	case row.Format != "" && !slices.Contains(report.Formats(), row.Format):
		return fmt.Errorf("format must be one of %v", report.Formats())
	case row.Category != "" && !slices.Contains(finding.Categories, row.Category):
		return fmt.Errorf("category must be one of %v", finding.Categories)
	case row.Severity != "" && row.Severity.Rank() < 0:
		return fmt.Errorf("severity must be one of %v", finding.Severities)
	case len(row.HighRules) > 0 && row.Severity == "":
		return errors.New("high_rules needs severity, for the other rules")
	case len(row.CanaryRules) > 0 && len(row.Canary) == 0:
		return errors.New("canary_rules needs canary, the files to find them in")
	case slices.ContainsFunc(row.Languages, func(name string) bool { return !slices.Contains(language.Names(), name) }):
		return fmt.Errorf("languages must be among %s", strings.Join(language.Names(), ", "))
	case slices.ContainsFunc(row.Read, func(name string) bool { return !filepath.IsAbs(name) }):
		return errors.New("read takes absolute paths")
	case source.CheckExclusions(slices.Concat(row.Files, row.Hide)) != nil:
		return errors.New("files and hide take path patterns such as *.py or .github/workflows")
	}
	for name := range row.Canary {
		if name != filepath.Clean(name) || !filepath.IsLocal(name) {
			return errors.New("canary takes relative paths, such as src/app.py")
		}
	}
	for name := range row.Settings {
		if name != filepath.Base(name) || !filepath.IsLocal(name) {
			return errors.New("settings takes plain file names")
		}
	}
	for _, expression := range slices.Concat(row.Markers, row.Unreadable) {
		if _, err := regexp.Compile(expression); err != nil {
			return err
		}
	}
	return nil
}
