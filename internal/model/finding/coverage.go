package finding

import "slices"

// Outcome is how far one engine or reported tool got.
type Outcome string

// The outcomes. Waiting and Running appear only in live progress.
const (
	Waiting       Outcome = "waiting"
	Running       Outcome = "running"
	Covered       Outcome = "completed"
	NotApplicable Outcome = "not_applicable"
	Partial       Outcome = "partial"
	Failed        Outcome = "failed"
	TimedOut      Outcome = "timed_out"
	Missing       Outcome = "missing"
)

// Whole reports whether nothing that should have been looked at was left out.
func (o Outcome) Whole() bool { return o == Covered || o == NotApplicable }

// Coverage says what one engine or reported tool looked at, and what it did not.
type Coverage struct {
	// Scanner equals the Scanner of the findings that it produced.
	Scanner string  `json:"scanner"`
	Version string  `json:"version,omitempty"`
	Outcome Outcome `json:"outcome"`
	// Target is what the report says that it looked at, such as one image. It is empty for the repository.
	Target string `json:"target,omitempty"`
	// Format is the uploaded report's format; it is empty for an engine that Vaglio ran.
	Format string `json:"format,omitempty"`
	// Generation is the advisory generation that was used.
	Generation int64 `json:"generation,omitzero"`
	Files      int   `json:"files,omitzero"`
	Packages   int   `json:"packages,omitzero"`
	Findings   int   `json:"findings"`
	Millis     int64 `json:"duration_ms,omitzero"`
	// Languages are those whose code this scanner analyses.
	Languages []string `json:"languages,omitempty"`
	// TreeLanguages are those in the source that an engine was given. It is nil where they are not known, as for a report.
	TreeLanguages []string `json:"tree_languages,omitzero"`
	// Isolation lists the protections that were really in force.
	Isolation []string `json:"isolation,omitempty"`
	// Problems say why the outcome is not whole, and Remedy how to mend that.
	Problems []string `json:"problems,omitempty"`
	Remedy   string   `json:"remedy,omitempty"`
	// Unchecked lists what lies outside this scanner's reach without making the scan partial.
	Unchecked []string `json:"unchecked,omitempty"`
	// Gaps are the declared dependencies that were not checked, accepted or not.
	Gaps []Gap `json:"gaps,omitempty"`
}

// Complete reports whether some scanner examined the input and all coverage is whole.
func Complete(coverage []Coverage) bool {
	return slices.ContainsFunc(coverage, func(c Coverage) bool { return c.Outcome == Covered }) &&
		!slices.ContainsFunc(coverage, func(c Coverage) bool { return !c.Outcome.Whole() })
}

// EachText lets change rewrite every text of the coverage.
func (c *Coverage) EachText(change func(string) string) {
	c.Scanner, c.Version, c.Remedy = change(c.Scanner), change(c.Version), change(c.Remedy)
	for i := range c.Gaps {
		gap := &c.Gaps[i]
		gap.Name, gap.Detail, gap.Remedy = change(gap.Name), change(gap.Detail), change(gap.Remedy)
	}
	c.Target = change(c.Target)
	for _, texts := range [...][]string{c.Problems, c.Unchecked} {
		for i, text := range texts {
			texts[i] = change(text)
		}
	}
}
