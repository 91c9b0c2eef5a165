package engine

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/report"
	"vaglio/internal/scanner/source"
)

// matcherName is the coverage row of the dependency matcher, which the scanner runs itself.
const matcherName = "dependencies"

func (t *Table) add(settings string) error {
	var file struct {
		Engine []toml.Primitive `toml:"engine"`
	}
	document, err := toml.Decode(settings, &file)
	if err != nil {
		return err
	}
	var seen []string
	for _, entry := range file.Engine {
		var named struct{ Name string }
		if err := document.PrimitiveDecode(entry, &named); err != nil {
			return err
		}
		if slices.Contains(seen, named.Name) {
			return fmt.Errorf("engine %q appears twice", named.Name)
		}
		seen = append(seen, named.Name)
		if t.row(named.Name) == nil {
			t.rows = append(t.rows, task.Row{Name: named.Name, Title: named.Name, ExitCodes: []int{0}})
		}
		row := t.row(named.Name)
		if err := cmp.Or(document.PrimitiveDecode(entry, row), check(row)); err != nil {
			return fmt.Errorf("engine %q: %w", row.Name, err)
		}
	}
	if unknown := document.Undecoded(); len(unknown) > 0 {
		return fmt.Errorf("unknown key %s", unknown[0])
	}
	return nil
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
	case slices.ContainsFunc(row.Read, func(name string) bool { return !filepath.IsAbs(name) }):
		return errors.New("read takes absolute paths")
	case source.CheckExclusions(slices.Concat(row.Files, row.Hide)) != nil:
		return errors.New("files and hide take path patterns such as *.py or .github/workflows")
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
