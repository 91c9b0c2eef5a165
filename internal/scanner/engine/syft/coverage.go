package syft

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/source"
)

// Syft tells these causes apart only by their text.
const (
	noPackages     = "unable to determine packages"
	unpinned       = "unable to determine package version in requirements.txt line"
	unparsedLine   = "unable to parse requirements.txt line: "
	problemsListed = 10
)

// gaps sorts what the catalogers could not do.
type gaps struct {
	// broken maps files to why they could not be read.
	broken map[string]string
	// loose and opaque are sets of files: with packages of no exact version, and of a kind that need not list any.
	loose, opaque map[string]bool
}

// assess says what the SBOM lacks. A lock file that cannot be read makes it partial.
func assess(files *resolver, found *inventory) finding.Coverage {
	g := gaps{broken: map[string]string{}, loose: map[string]bool{}, opaque: map[string]bool{}}
	for _, err := range found.errors {
		g.sort(files, err)
	}
	productive, poms := map[string]bool{}, map[string]bool{}
	for i := range found.packages {
		for _, name := range declaredIn(&found.packages[i]) {
			productive[name] = true
			switch versionless := found.packages[i].Version == ""; path.Base(name) {
			case "pom.xml":
				if poms[name] = true; versionless {
					g.loose[name] = true
				}
			case "yarn.lock", "pubspec.lock":
				if versionless {
					g.broken[name] = "one of its entries has no version"
				}
			}
		}
	}
	coverage := finding.Coverage{Outcome: finding.Covered}
	files.opened.Range(func(key, _ any) bool {
		coverage.Files++
		g.inspect(files, key.(string), productive[key.(string)])
		return true
	})

	coverage.Unchecked = source.Sentences(
		withoutLock(files).Describe("Manifests without a lock file that can be read, whose dependencies are unknown"),
		listed(g.loose).Describe("Dependencies without an exact version, in"),
		listed(poms).Describe("Dependencies of dependencies, which only Maven can resolve, for"),
		listed(g.opaque).Describe("Not every package could be told from"),
	)
	report(&coverage, g.broken, "%s could not be read: %s", "Regenerate the file with its package manager, or exclude it in the project's settings.")
	report(&coverage, found.dangling, "%s includes %.200q, which is not in the source.", "Add the included file to the source, where links are not followed, or exclude the file that names it in the project's settings.")
	return coverage
}

// report makes coverage partial for each file in problems, whose name and detail fill format.
func report(coverage *finding.Coverage, problems map[string]string, format, remedy string) {
	if len(problems) == 0 {
		return
	}
	coverage.Outcome, coverage.Remedy = finding.Partial, strings.TrimSpace(coverage.Remedy+" "+remedy)
	for i, name := range slices.Sorted(maps.Keys(problems)) {
		if i == problemsListed {
			coverage.Problems = append(coverage.Problems, fmt.Sprintf("So it is with %d more files.", len(problems)-problemsListed))
			break
		}
		coverage.Problems = append(coverage.Problems, fmt.Sprintf(format, name, problems[name]))
	}
}

func (g *gaps) sort(files *resolver, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			g.sort(files, part)
		}
		return
	}
	if err == nil {
		return
	}
	name, cause := blame(files, err.Error())
	switch {
	case cause == noPackages:
	case strings.HasPrefix(cause, unpinned), strings.HasPrefix(cause, unparsedLine):
		g.loose[name] = true
	case name != "" && !declaresPackages(files, name):
		g.opaque[name] = true
	default:
		// Parsers quote the text that they failed on, which may be anything, after the first line or a colon.
		cause, _, _ = strings.Cut(cause, "\n")
		if len(cause) > 200 {
			cause, _, _ = strings.Cut(cause[:200], ":")
		}
		g.broken[cmp.Or(name, "A file")] = cause
	}
}

// blame splits Syft's "/path: cause". Its error type is internal to it.
func blame(files *resolver, text string) (name, cause string) {
	for at := range len(text) {
		if (strings.HasPrefix(text[at:], ": ") || strings.HasPrefix(text[at:], "!/")) && files.HasPath(text[:at]) {
			return strings.TrimPrefix(text[:at], "/"), text[at+2:]
		}
	}
	return "", text
}

// declaresPackages is false for archives, programs and workflows, which only may.
func declaresPackages(files *resolver, name string) bool {
	return files.requirements[name] || slices.Contains([]string{"pnpm-lock.yaml", ".terraform.lock.hcl"}, path.Base(name)) ||
		slices.Contains([]string{".lock", ".locked", ".lockfile", ".txt", ".json", ".mod", ".xml", ".resolved"}, path.Ext(name))
}

func listed(set map[string]bool) (paths source.Paths) {
	for _, name := range slices.Sorted(maps.Keys(set)) {
		paths.Add(name)
	}
	return paths
}
