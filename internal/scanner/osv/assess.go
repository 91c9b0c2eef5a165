package osv

import (
	"fmt"
	"strings"
)

// assessment is what the advisories say of one version of a package.
type assessment struct {
	vulnerabilities []*vulnerability
	upgrade         string
	// undecided says that the version cannot be compared with its advisories, and oddVersion that it could not be if it had any.
	undecided, oddVersion bool
	// withoutVersions has the advisories that name the package but no versions.
	withoutVersions []string
}

// assess compares a version with the advisories under the package's key. Even with an error it returns what it found.
func assess(pack *packReader, name, version string, advisories []*advisory, order *order) (*assessment, error) {
	ordered := order.registry.orderable(order.registry.normalise(version))
	why := order.why
	if !ordered {
		why = whyUnordered
	}
	found := &assessment{oddVersion: !ordered && len(advisories) == 0}
	var hits []hit
	var entries []*affected
	for _, a := range advisories {
		h, named, comparable := hit{advisory: a}, false, false
		for i := range a.Affected {
			if entry := &a.Affected[i]; entry.Name == name {
				h.consider(entry, why(version, entry))
				named, comparable = true, comparable || len(entry.Ranges)+len(entry.Versions) > 0
			}
		}
		switch entries = append(entries, h.entries...); {
		case h.why != "":
			hits = append(hits, h)
		case comparable:
			found.undecided = found.undecided || !ordered
		case named:
			found.withoutVersions = append(found.withoutVersions, a.ID)
		}
	}
	found.undecided = found.undecided || order.err != nil
	found.vulnerabilities = foldAliases(withoutRepeatedBulletins(hits))
	if ordered {
		for _, v := range found.vulnerabilities {
			v.fixed = order.firstFix(version, v.entries())
		}
		found.upgrade = order.upgradeFor(found.vulnerabilities, entries)
	}
	for _, v := range found.vulnerabilities {
		if err := v.borrowRating(pack); err != nil {
			return found, err
		}
	}
	return found, nil
}

// summary has all that is worth a new scan when it changes, and is empty for a clean version. An advisory's wording is not in it.
func (a *assessment) summary() string {
	var text strings.Builder
	if a.undecided {
		text.WriteString("undecided\n")
	}
	for _, v := range a.vulnerabilities {
		fmt.Fprintln(&text, v.advisoryIDs(), v.rated.Severity, v.fixed, a.upgrade)
	}
	return text.String()
}
