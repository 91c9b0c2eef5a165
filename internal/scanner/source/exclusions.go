package source

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"vaglio/internal/model/fault"
)

// CheckExclusions refuses patterns that are malformed or could never match.
func CheckExclusions(patterns []string) error {
	for _, pattern := range patterns {
		glob := strings.Trim(strings.TrimSpace(pattern), "/")
		if path.Clean(glob) == "." || !doublestar.ValidatePattern(glob) || slices.Contains(strings.Split(glob, "/"), "..") {
			return fault.InvalidRequest.New("The exclusion %q is not a path pattern inside the project. Examples: vendor, docs/examples, **/*.min.js", pattern)
		}
	}
	return nil
}

var (
	escapedCharacter = regexp.MustCompile(`\\[][{}?,!\\]`)
	quoted           = regexp.MustCompile(`^(".*"|'.*')$`)
	alternatives     = regexp.MustCompile(`\{.*\}|\[.*\]`)
)

// CheckNewPattern also refuses a pattern that is well formed but would not do what its writer means.
// Stored patterns are not held to this, so that their projects still scan.
func CheckNewPattern(pattern string) error {
	var advice string
	switch plain := escapedCharacter.ReplaceAllString(strings.TrimSpace(pattern), "_"); {
	case strings.Contains(plain, `\`):
		advice = "Separate folders with /, also for Windows."
	case strings.HasPrefix(plain, "!"):
		advice = `A pattern cannot be negated. For a name that starts with !, write \!.`
	case quoted.MatchString(plain):
		advice = "Leave the quotes out, even if the name has a space."
	case strings.Contains(alternatives.ReplaceAllString(plain, ""), ","):
		advice = `Give each pattern by itself, without commas. For a comma in a name, write \,.`
	default:
		return CheckExclusions([]string{pattern})
	}
	return fault.InvalidRequest.New("The pattern %s would not match what it seems to. %s", pattern, advice)
}

// Match reports whether one of the patterns names the file or a folder above it. As in
// .gitignore, a pattern with no slash before its end applies at any depth.
func Match(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = strings.TrimRight(strings.TrimSpace(pattern), "/")
		if !strings.Contains(pattern, "/") {
			for part := range strings.SplitSeq(name, "/") {
				if doublestar.MatchUnvalidated(pattern, part) {
					return true
				}
			}
			return false
		}
		pattern = strings.TrimPrefix(path.Clean(pattern), "/")
		for above := name; above != "." && above != "/"; above = path.Dir(above) {
			if doublestar.MatchUnvalidated(pattern, above) {
				return true
			}
		}
		return false
	})
}
