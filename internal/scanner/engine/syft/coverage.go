package syft

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/source"
)

// Syft tells these causes apart only by their text.
const (
	noPackages     = "unable to determine packages"
	unpinned       = "unable to determine package version in requirements.txt line"
	unparsedLine   = "unable to parse requirements.txt line: "
	problemsListed = 10
)

// failures sorts the files that the catalogers could not read wholly.
type failures struct {
	// broken maps files to why they could not be read.
	broken map[string]string
	// opaque is the set of files of a kind that need not list any package.
	opaque map[string]bool
}

// assess says what the SBOM lacks. A lock file that cannot be read makes it partial. Its gaps are
// left for the scanner, which knows the accepted ones.
func assess(files *resolver, found *inventory) finding.Coverage {
	f := failures{broken: map[string]string{}, opaque: map[string]bool{}}
	for _, err := range found.errors {
		f.sort(files, err)
	}
	productive := map[string]bool{}
	for i := range found.packages {
		for _, name := range declaredIn(&found.packages[i]) {
			productive[name] = true
			if base := path.Base(name); found.packages[i].Version == "" && (base == "yarn.lock" || base == "pubspec.lock") {
				f.broken[name] = "one of its entries has no version"
			}
		}
	}
	coverage := finding.Coverage{Outcome: finding.Covered, Gaps: goGaps(files)}
	files.opened.Range(func(key, _ any) bool {
		coverage.Files++
		f.inspect(files, key.(string), productive[key.(string)])
		return true
	})
	var handWritten source.Paths
	for _, m := range found.manifests {
		if m.Unreadable() {
			f.broken[m.Path] = shortCause(m.Err.Error())
		}
		if files.requirements[m.Path] && len(m.Dependencies) > 0 && !pipCompiled().MatchString(files.text(m.Path)) {
			handWritten.Add(m.Path)
		}
		coverage.Gaps = append(coverage.Gaps, m.Gaps()...)
	}

	coverage.Unchecked = source.Sentences(
		handWritten.Describe("Any indirect dependencies that these requirements files leave out"),
		listed(f.opaque).Describe("Not every package could be told from"),
	)
	report(&coverage, f.broken, "%s could not be read: %s", "Regenerate the file with its package manager, or exclude it in the project's settings.")
	report(&coverage, found.dangling, "%s includes %.200q, which is not in the source.", "Add the included file to the source, where links are not followed, or exclude the file that names it in the project's settings.")
	return coverage
}

// pipCompiled matches what only a tool that resolves all dependencies writes.
var pipCompiled = task.LazyPattern(`# via|--hash=`)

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

func (f *failures) sort(files *resolver, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			f.sort(files, part)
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
		// The reader of manifests lists these.
	case name != "" && !declaresPackages(files, name):
		f.opaque[name] = true
	default:
		f.broken[cmp.Or(name, "A file")] = shortCause(cause)
	}
}

// shortCause drops the text that a parser quotes after its first line or a colon, since that may be anything.
func shortCause(cause string) string {
	cause, _, _ = strings.Cut(cause, "\n")
	if len(cause) > 200 {
		cause, _, _ = strings.Cut(cause[:200], ":")
	}
	return cause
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
