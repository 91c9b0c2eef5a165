package task

import "vaglio/internal/model/finding"

// Row describes an external engine. Presets and the operator's settings are both rows.
type Row struct {
	// Name is the Scanner of its findings.
	Name  string `toml:"name"`
	Title string `toml:"title"`
	// Command runs in an empty folder. In it and in Environment, {source} is the tree, {work} that
	// folder, and {report} the file to write; without {report}, standard output is the report.
	Command     []string          `toml:"command"`
	Environment map[string]string `toml:"environment"`
	// Version holds the arguments that make the program print its version.
	Version []string `toml:"version"`
	Format  string   `toml:"format"`
	// AllowEmpty takes a report of no bytes for a clean one.
	AllowEmpty bool `toml:"allow_empty"`
	// ExitCodes are those of a run that worked, with or without findings. The default is 0.
	ExitCodes []int `toml:"exit_codes"`
	// Category replaces the one that the report's reader chose.
	Category finding.Category `toml:"category"`
	// Severity is for a program that rates nothing. Its findings all get this one, and are shown as unrated.
	Severity finding.Severity `toml:"severity"`
	// HighRules are the rules whose findings are high in spite of Severity.
	HighRules []string `toml:"high_rules"`
	// Files are the patterns of which one must match for the engine to apply. None means always.
	Files []string `toml:"files"`
	// OnlyFiles shows the engine nothing but the files that match.
	OnlyFiles bool `toml:"only_files"`
	// Languages are those whose code the engine analyses, beside any that its report shows.
	Languages []string `toml:"languages"`
	// Hide are patterns for the names of the ignore and settings files that the engine must not see.
	Hide []string `toml:"hide"`
	// Markers are regular expressions for inline suppressions, which are disarmed in the engine's copy.
	Markers []string `toml:"markers"`
	// Unreadable are regular expressions for the lines by which the program admits, beside its
	// report, that it passed over a file. Their first group is the file. Each is tried on a line
	// together with the one before it.
	Unreadable []string `toml:"unreadable"`
	// Unchecked states in coverage what the engine never looks at.
	Unchecked []string `toml:"unchecked"`
	// Settings are files to write into {work} first, by name.
	Settings map[string]string `toml:"settings"`
	// Read are further absolute paths that the program needs, such as its rules. If one is absent, the engine is missing.
	Read []string `toml:"read"`
	// SelfExtracting lets the program run what it unpacks into {work}.
	SelfExtracting bool `toml:"self_extracting"`
	// Loopback gives the program TCP between its own processes, in a network namespace of its own.
	Loopback bool `toml:"loopback"`
	// Canary is a small tree with planted flaws, as contents by path. The engine is ready once it has
	// reported all of CanaryRules there, or any finding if none is named.
	Canary      map[string]string `toml:"canary"`
	CanaryRules []string          `toml:"canary_rules"`
	// CanaryArguments are added to Command for that run alone.
	CanaryArguments []string `toml:"canary_arguments"`
	// Install says how to get the program.
	Install string `toml:"install"`
}
