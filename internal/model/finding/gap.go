package finding

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

// Gap is a set of declared dependencies that were not checked. It makes its scan partial unless a
// maintainer accepted it beforehand. Missing advisory data and failed engines are problems and
// never gaps, so they cannot be accepted.
type Gap struct {
	// Name is a kind and a subject, such as "no_lock_file:web/package.json". It is the same in every scan.
	Name     string `json:"name"`
	Detail   string `json:"detail"`
	Remedy   string `json:"remedy"`
	Accepted bool   `json:"accepted"`
}

// GapKind says why dependencies were not checked.
type GapKind string

// The kinds of gap. The subject is the declaring file, or else the type of the packages' URLs.
const (
	NoLockFile        GapKind = "no_lock_file"
	NoExactVersion    GapKind = "no_exact_version"
	NoIndirectList    GapKind = "no_indirect_list"
	UnmatchedPackages GapKind = "unmatched_packages"
)

// GapKinds lists them all.
var GapKinds = []GapKind{NoLockFile, NoExactVersion, NoIndirectList, UnmatchedPackages}

// MaxGapName is the most bytes in a gap's name.
const MaxGapName = 500

// maxListedGaps is how many gaps a scanner's coverage lists one by one.
const maxListedGaps = 100

// Name returns the name of this kind's gap in a subject.
func (k GapKind) Name(subject string) string { return string(k) + ":" + subject }

// SplitGapName is the reverse of GapKind.Name.
func SplitGapName(name string) (kind GapKind, subject string) {
	before, subject, _ := strings.Cut(name, ":")
	return GapKind(before), subject
}

// GapKey is a short digest of a gap's name. A job's payload is too small for the names themselves.
func GapKey(name string) string {
	sum := sha256.Sum256([]byte(name))
	return base64.RawURLEncoding.EncodeToString(sum[:9])
}

// AcceptedAs lists the names whose acceptance covers the gap: its own, "kind:folder/*" for each
// folder above its subject, and "kind:*".
func (g Gap) AcceptedAs() []string {
	names := []string{g.Name}
	kind, subject := SplitGapName(g.Name)
	for end := len(subject); end >= 0; {
		end = strings.LastIndexByte(subject[:end], '/')
		names = append(names, kind.Name(subject[:end+1]+"*"))
	}
	return names
}

// SettleGaps marks the gaps that the keys accept, and makes the coverage partial if any other is left.
// It lists the open gaps first.
func (c *Coverage) SettleGaps(acceptedKeys []string) {
	var open, accepted []Gap
	for _, gap := range c.Gaps {
		gap.Accepted = slices.ContainsFunc(gap.AcceptedAs(), func(name string) bool { return slices.Contains(acceptedKeys, GapKey(name)) })
		if gap.Accepted {
			accepted = append(accepted, gap)
		} else {
			open = append(open, gap)
		}
	}
	if len(open) > 0 && c.Outcome.Whole() {
		c.Outcome = Partial
	}
	c.Gaps = foldGaps(append(open, accepted...))
}

// foldGaps bounds the list. What is past the limit becomes one gap of each kind, named "kind:*".
func foldGaps(gaps []Gap) []Gap {
	if len(gaps) <= maxListedGaps {
		return gaps
	}
	type group struct {
		kind     GapKind
		accepted bool
	}
	listed, places, counts := slices.Clone(gaps[:maxListedGaps]), map[group]int{}, map[group]int{}
	for _, gap := range gaps[maxListedGaps:] {
		kind, _ := SplitGapName(gap.Name)
		g := group{kind, gap.Accepted}
		if counts[g]++; counts[g] == 1 {
			places[g], listed = len(listed), append(listed, Gap{Name: kind.Name("*"), Remedy: gap.Remedy, Accepted: gap.Accepted})
		}
		listed[places[g]].Detail = fmt.Sprintf("Further gaps of this kind: %d. This name stands for all gaps of the kind, later ones too.", counts[g])
	}
	return listed
}

// OpenGaps returns the gaps that nobody had accepted.
func (c *Coverage) OpenGaps() []Gap {
	return slices.DeleteFunc(slices.Clone(c.Gaps), func(gap Gap) bool { return gap.Accepted })
}
