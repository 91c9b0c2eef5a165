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
	noPURL     = "Components without a usable package URL"
	noVersion  = "Packages without a version"
	oddVersion = "Packages whose version cannot be compared, and which no advisory names"
	noRange    = "Advisories that name the package but no versions"
	moreKinds  = "Packages of further unsupported kinds"
)

const (
	updateRemedy  = "Have an admin update the data under Admin, Advisories, and scan again. An offline server downloads none: fetch the ecosystem's all.zip from osv.dev, and run `vaglio advisories import all.zip`."
	versionRemedy = "Pin these packages to released versions, or commit a lock file."
	purlRemedy    = "Submit an SBOM whose components have versions and package URLs of a supported ecosystem."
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

// gaps gathers what a run could not check, in bounded space.
type gaps struct {
	problems, remedies []string
	// undecided has the packages that advisories name, in versions that cannot be compared.
	undecided tally
	unchecked map[string]*tally
	kinds     int
}

func newGaps() *gaps { return &gaps{unchecked: map[string]*tally{}} }

func (g *gaps) note(reason, name string) {
	if g.unchecked[reason] == nil {
		g.unchecked[reason] = &tally{}
	}
	g.unchecked[reason].add(name)
}

func (g *gaps) otherKind(purlType, name string) {
	reason := fmt.Sprintf("Packages of the unsupported kind %.40s", purlType)
	if g.unchecked[reason] == nil {
		if g.kinds++; g.kinds > maxKinds {
			reason = moreKinds
		}
	}
	g.note(reason, name)
}

func (g *gaps) problem(remedy, format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(g.problems, text) {
		g.problems = append(g.problems, text)
	}
	if !slices.Contains(g.remedies, remedy) {
		g.remedies = append(g.remedies, remedy)
	}
}

func (g *gaps) noData(ecosystem string, packages int) {
	g.problem(updateRemedy, "There is no advisory data for %s. Packages not checked: %d.", ecosystem, packages)
}

func (g *gaps) checkAge(source Source, now time.Time) (current bool) {
	if current = now.Sub(source.FetchedAt) <= MaxAge; !current {
		g.problem(updateRemedy, "The advisory data for %s was fetched on %s, over %d days ago.",
			source.Ecosystem, source.FetchedAt.UTC().Format(time.DateOnly), MaxAge/(24*time.Hour))
	}
	return current
}

func (g *gaps) unreadableData(ecosystem string, err error) {
	// Coverage is published, and the path is the host's.
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	g.problem(updateRemedy, "The advisory data for %s cannot be read: %v.", ecosystem, err)
}

func (g *gaps) nothingChecked() {
	if g.undecided.count == 0 {
		g.problem(purlRemedy, "None of the SBOM's components could be checked against the advisory data.")
	}
}

// report sets the row's outcome and its lists.
func (g *gaps) report(row *finding.Coverage) {
	if g.undecided.count > 0 {
		g.problem(versionRemedy, "Packages that have advisories, in a version that cannot be compared with them: %s.", &g.undecided)
	}
	for _, reason := range slices.Sorted(maps.Keys(g.unchecked)) {
		row.Unchecked = append(row.Unchecked, fmt.Sprintf("%s: %s", reason, g.unchecked[reason]))
	}
	row.Problems, row.Remedy = g.problems, strings.Join(g.remedies, " ")
	switch {
	case len(g.problems) > 0:
		row.Outcome = finding.Partial
	case row.Packages > 0:
		row.Outcome = finding.Covered
	}
}
