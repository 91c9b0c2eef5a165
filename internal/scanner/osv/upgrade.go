package osv

import (
	"cmp"
	"slices"
	"strings"

	"vaglio/internal/model/ecosystem"
)

// upgradeFor returns the lowest version that clears every vulnerability with a fix, or "" if none has one.
// all is everything that advisories say of the package, since a version may have flaws that the installed one lacks.
func (o *order) upgradeFor(found []*vulnerability, all []*affected) string {
	var fixable []*affected
	least := ""
	for _, v := range found {
		if v.fixed == "" {
			continue
		}
		// Where aliases disagree about the fix, those that deny it have no say.
		fixable = append(fixable, slices.DeleteFunc(v.entries(), func(entry *affected) bool { return o.why(v.fixed, entry) != "" })...)
		if least == "" || o.compare(v.fixed, least) > 0 {
			least = v.fixed
		}
	}
	if least == "" {
		return ""
	}
	for _, candidate := range append([]string{least}, o.fixesAbove(least, all)...) {
		fixedLater := func(entry *affected) bool {
			return o.why(candidate, entry) != "" && len(o.fixesAbove(candidate, []*affected{entry})) > 0
		}
		if !o.affects(candidate, fixable) && !slices.ContainsFunc(all, fixedLater) {
			return candidate
		}
	}
	return least
}

// CompareVersions orders two versions by their ecosystem's rules. For an unknown one it goes by Maven's, which take any text.
func CompareVersions(ecosystemName, a, b string) int {
	name, _ := ecosystem.Split(ecosystemName)
	o := newOrder(cmp.Or(registryNamed(name), registryNamed(ecosystem.OfVendor(name)), registryNamed(ecosystem.Maven)))
	if result := o.compare(a, b); o.err == nil {
		return result
	}
	return strings.Compare(a, b)
}
