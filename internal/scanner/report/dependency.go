package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"

	"vaglio/internal/model/cvss"
	"vaglio/internal/model/ecosystem"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/rating"
)

// identifyPackage makes the draft a vulnerability of the package in its metadata, whatever the version.
func identifyPackage(draft *finding.Draft) {
	m := &draft.Metadata
	if (m.Package == "" || m.Ecosystem == "") && m.PURL != "" {
		if purl, err := packageurl.FromString(m.PURL); err == nil {
			m.Ecosystem, m.Version = cmp.Or(m.Ecosystem, purl.Type), cmp.Or(m.Version, purl.Version)
			m.Package = cmp.Or(m.Package, joinTexts("/", purl.Namespace, purl.Name))
		}
	}
	m.Ecosystem = ecosystem.Canonical(m.Ecosystem)
	registry, _ := ecosystem.Split(m.Ecosystem)
	draft.Category, draft.Content = finding.Vulnerability, registry+":"+m.Package
	draft.Path = withoutVersion(draft.Path, m.Package, m.Version)
}

// withoutVersion takes the version out of a path such as lib/core-2.1.jar, where it follows the
// package's name, so that an upgrade does not move the finding.
func withoutVersion(file, pkg, version string) string {
	if pkg == "" || version == "" || len(file) > 4096 || !strings.Contains(file, version) {
		return file
	}
	fold := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "-")) }
	name := fold(pkg[strings.LastIndexAny(pkg, "/:")+1:])
	parts := strings.Split(file, version)
	file = parts[0]
	for _, part := range parts[1:] {
		if stem := strings.TrimRight(file, "-_@/."); stem != file && strings.HasSuffix(fold(stem), name) {
			file = stem + part
		} else {
			file += version + part
		}
	}
	return file
}

// packageMessage says what is wrong with the package in m.
func packageMessage(m *finding.Metadata, advisory, summary string) string {
	message := joinTexts(" ", cmp.Or(m.Package, "A package"), m.Version) + " is affected by " + advisory
	if summary = firstSentence(summary); summary != "" {
		message += ": " + summary
	} else {
		message += "."
	}
	if rating.IsMalware(m.Advisories) {
		return strings.TrimSuffix(message, ".") + ". " + rating.MalwareAdvice
	}
	return message
}

// opinion is what one source says of an advisory's severity.
type opinion struct {
	// score is by CVSS 3 or 4. oldScore is by CVSS 2, whose scale has no critical, so a label outranks it.
	score, oldScore float64
	label           string
	// labelFirst is for a tool whose label is its conclusion, such as a distribution's rating of its own build.
	labelFirst bool
}

// rate gives the draft the first of the opinions that says anything.
func rate(draft *finding.Draft, opinions ...opinion) {
	var rated rating.Rating
	for _, o := range opinions {
		scored, labelled := ratingOfScore(o.score), rating.OfLabel(o.label)
		if o.labelFirst && labelled.Rated() {
			scored.Severity = labelled.Severity
		}
		rated = cmp.Or(rated, scored, labelled, ratingOfScore(o.oldScore))
	}
	rated.Apply(&draft.Finding)
	if rating.IsMalware(draft.Metadata.Advisories) {
		rating.ApplyMalware(&draft.Finding)
	}
}

// ratingOfScore takes a zero for no score, as tools mean it.
func ratingOfScore(score float64) rating.Rating {
	if score > 0 {
		return rating.OfScore(min(score, 10))
	}
	return rating.Rating{}
}

// addLabel raises the rating to a label, if that is one.
func (r *opinion) addLabel(label string) {
	if rank, old := severityOfLabel(label).Rank(), severityOfLabel(r.label).Rank(); rank >= 0 && (old < 0 || rank < old) {
		r.label = label
	}
}

// addVector raises the rating to the score of a CVSS vector, if that is one.
func (r *opinion) addVector(vector string) {
	if score, _ := cvss.Score(vector); strings.HasPrefix(vector, "CVSS:") && !strings.HasPrefix(vector, "CVSS:2") {
		r.score = max(r.score, score)
	} else {
		r.oldScore = max(r.oldScore, score)
	}
}

// addIDs appends advisory ids, each once.
func addIDs(list []string, ids ...string) []string {
	for _, id := range ids {
		if id != "" && len(list) < maxListed && !slices.Contains(list, id) {
			list = append(list, id)
		}
	}
	return list
}
