package report

import (
	"regexp"

	"vaglio/internal/model/finding"
)

// toolLanguages lists the tools that always analyse the same languages.
var toolLanguages = map[string][]string{
	"bandit":   {"Python"},
	"bearer":   {"Go", "Java", "JavaScript", "PHP", "Python", "Ruby", "TypeScript"},
	"brakeman": {"Ruby"},
	"gosec":    {"Go"},
	"njsscan":  {"JavaScript"},
}

// noteNoFiles handles a run that says it examined no file. The usual cause is a wrong path or
// exclusion, so the run is partial unless the submitter allowed an empty one.
func (s *reading) noteNoFiles(coverage *finding.Coverage) {
	if s.AllowEmpty {
		return
	}
	if len(coverage.Problems) == 0 {
		s.outcome.NoFiles = true
		coverage.Remedy = joinTexts(" ", coverage.Remedy,
			"Check the path and exclusions that the tool was given. If there really is nothing for it to examine, submit the report with allow_empty.")
	}
	coverage.Problems = addNotes(coverage.Problems, "The report says that no file was examined.")
}

// semgrepAborts matches the error types with which Semgrep says that it gave up on a rule or a file.
// It reports them as warnings. Versions differ in their spelling, as in "Out of memory" and "OutOfMemory".
var semgrepAborts = regexp.MustCompile(`(?i)timeout|out ?of ?memory|\bOOM\b|stack ?overflow|too ?many ?matches`)

const remedySemgrepAborted = "Raise the tool's --timeout or --max-memory, or exclude those files, and run it again."
