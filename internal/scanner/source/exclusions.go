package source

import (
	"path"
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
