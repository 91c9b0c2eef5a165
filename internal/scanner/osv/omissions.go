package osv

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"vaglio/internal/model/finding"
)

// MaxAge is how long after it was fetched advisory data still gives whole coverage.
const MaxAge = 14 * 24 * time.Hour

const (
	maxExamples = 5
	maxKinds    = 10
)

// Why something is listed as unchecked.
const (
	noPURL         = "Components without a usable package URL"
	noVersion      = "Packages without a version"
	oddVersion     = "Packages whose version cannot be compared, and which no advisory names"
	noRange        = "Advisories that name the package but no versions"
	fromGit        = "Packages from Git, which need not be the registry's of that name"
	redacted       = "Packages whose name or version was redacted"
	noActions      = "GitHub Actions, for which there is no advisory data"
	unpinnedAction = "GitHub Actions at a branch, or at a commit without its version in a comment"
	moreKinds      = "Packages of further unsupported kinds"
)

const (
	updateRemedy      = "Have an admin update the data under Admin, Advisories, and scan again. An offline server downloads none: fetch the ecosystem's all.zip from osv.dev, and run `vaglio advisories import all.zip`."
	releaseDataRemedy = "Move to a release that still gets security updates. If this one does, have an admin update or import the distribution's whole export."
	nothingRemedy     = "Submit an SBOM whose components have versions and package URLs of a supported ecosystem."
)

// tally counts things and remembers the first few.
type tally struct {
	count    int
	examples []string
}

func (t *tally) add(name string) {
	t.count++
	if name = fmt.Sprintf("%.100s", name); name != "" && len(t.examples) < maxExamples && !slices.Contains(t.examples, name) {
		t.examples = append(t.examples, name)
	}
}

func (t *tally) String() string {
	switch len(t.examples) {
	case 0:
		return fmt.Sprint(t.count)
	case t.count:
		return fmt.Sprintf("%d (%s)", t.count, strings.Join(t.examples, ", "))
	default:
		return fmt.Sprintf("%d (such as %s)", t.count, strings.Join(t.examples, ", "))
	}
}

// omissions gathers what a run could not check. Problems always make the scan partial, gaps do
// unless they were accepted, and what is merely unchecked does not.
type omissions struct {
	sourceScan         bool
	problems, remedies []string
	gaps               map[string]*gap
	unchecked          map[string]*tally
	kinds              int
}

func newOmissions(sourceScan bool) *omissions {
	return &omissions{sourceScan: sourceScan, gaps: map[string]*gap{}, unchecked: map[string]*tally{}}
}

func (o *omissions) note(reason, name string) {
	if o.unchecked[reason] == nil {
		o.unchecked[reason] = &tally{}
	}
	o.unchecked[reason].add(name)
}

func (o *omissions) problem(remedy, format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(o.problems, text) {
		o.problems = append(o.problems, text)
	}
	if !slices.Contains(o.remedies, remedy) {
		o.remedies = append(o.remedies, remedy)
	}
}

func (o *omissions) noData(ecosystem string, packages int) {
	o.problem(updateRemedy, "There is no advisory data for %s. Packages not checked: %d.", ecosystem, packages)
}

func (o *omissions) checkAge(source Source, now time.Time) (current bool) {
	if current = now.Sub(source.FetchedAt) <= MaxAge; !current {
		o.problem(updateRemedy, "The advisory data for %s was fetched on %s, over %d days ago.",
			source.Ecosystem, source.FetchedAt.UTC().Format(time.DateOnly), MaxAge/(24*time.Hour))
	}
	return current
}

func (o *omissions) unreadableData(ecosystem string, err error) {
	// Coverage is published, and the path is the host's.
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	o.problem(updateRemedy, "The advisory data for %s cannot be read: %v.", ecosystem, err)
}

func (o *omissions) unknownRelease(ecosystem, release string) {
	o.problem(releaseDataRemedy, "The advisory data for %s has nothing on release %.20s, so its packages were not checked.", ecosystem, release)
}

func (o *omissions) nothingChecked() {
	o.problem(nothingRemedy, "None of the SBOM's components could be checked against the advisory data.")
}

// report sets the row's outcome and its lists. The scanner then settles the gaps, since it knows the accepted ones.
func (o *omissions) report(row *finding.Coverage) {
	row.Gaps = o.listGaps()
	for _, reason := range slices.Sorted(maps.Keys(o.unchecked)) {
		row.Unchecked = append(row.Unchecked, fmt.Sprintf("%s: %s", reason, o.unchecked[reason]))
	}
	row.Problems, row.Remedy = o.problems, strings.Join(o.remedies, " ")
	switch {
	case len(o.problems) > 0:
		row.Outcome = finding.Partial
	case row.Packages > 0:
		row.Outcome = finding.Covered
	}
}
