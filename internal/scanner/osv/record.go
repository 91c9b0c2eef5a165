package osv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/ecosystem"
	"vaglio/internal/model/rating"
)

// record is an advisory as OSV exports it.
type record struct {
	ID        string        `json:"id"`
	Modified  *time.Time    `json:"modified"`
	Published time.Time     `json:"published"`
	Withdrawn string        `json:"withdrawn"`
	Aliases   []string      `json:"aliases"`
	Summary   string        `json:"summary"`
	Details   string        `json:"details"`
	Severity  []vector      `json:"severity"`
	Upstream  []string      `json:"upstream"`
	Affected  []recordEntry `json:"affected"`
	// Each database chooses its own shapes here.
	Database struct {
		Severity any `json:"severity"`
		CWE      any `json:"cwe_ids"`
	} `json:"database_specific"`
}

// recordEntry is what a record says of one package.
type recordEntry struct {
	Package struct {
		Ecosystem string `json:"ecosystem"`
		Name      string `json:"name"`
	} `json:"package"`
	Severity []vector `json:"severity"`
	Versions []string `json:"versions"`
	Ranges   []struct {
		Type   string  `json:"type"`
		Events []event `json:"events"`
	} `json:"ranges"`
	Specific any `json:"ecosystem_specific"`
	Database any `json:"database_specific"`
}

type vector struct {
	Score string `json:"score"`
}

// advisory is what a pack keeps of a record.
type advisory struct {
	ID        string     `json:"id"`
	Published time.Time  `json:"published,omitzero"`
	Aliases   []string   `json:"aliases,omitempty"`
	Summary   string     `json:"summary,omitempty"`
	Details   string     `json:"details,omitempty"`
	CWE       []int      `json:"cwe,omitempty"`
	Affected  []affected `json:"affected"`
	// Fixes are the CVEs that a distribution's bulletin covers. They are no aliases, since they differ from each other.
	Fixes []string `json:"fixes,omitempty"`
}

// affected is what an advisory says of one package, under its folded name, or for a distribution its nameInRelease.
type affected struct {
	Name     string        `json:"name"`
	Rating   rating.Rating `json:"rating,omitzero"`
	Ranges   [][]event     `json:"ranges,omitempty"`
	Versions []string      `json:"versions,omitempty"`
	Release  string        `json:"release,omitempty"`
}

func parseRecord(data []byte) (*record, error) {
	// Each object costs a hundred bytes of memory, however short its text.
	if bytes.Count(data, []byte{'{'}) > maxRecordObjects {
		return nil, fmt.Errorf("it has over %d objects", maxRecordObjects)
	}
	var r record
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &r, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, err
	}
	if r.ID == "" || r.Modified == nil {
		return nil, errors.New(`it lacks "id" or "modified"`)
	}
	return &r, nil
}

// split returns the record's advisory for each supported ecosystem that it names, and whether it
// names no other than one.
func (r *record) split() (advisories map[*registry]*advisory, sole bool) {
	advisories, sole = map[*registry]*advisory{}, true
	for _, entry := range r.Affected {
		// A suffix names the repository, as in "Maven:https://maven.google.com".
		name, suffix := ecosystem.Split(entry.Package.Ecosystem)
		e := registryNamed(name)
		if e == nil {
			sole = false
			continue
		}
		if advisories[e] == nil {
			advisories[e] = &advisory{ID: r.ID, Published: r.Published, Aliases: r.Aliases, Summary: r.Summary, Details: r.Details, CWE: r.weaknesses()}
			if e.distribution != nil {
				advisories[e].addCVEs(r.Upstream)
			}
		}
		kept := affected{Name: e.fold(entry.Package.Name), Versions: entry.Versions, Rating: cmp.Or(scored(entry.Severity), scored(r.Severity), r.labelled(), rating.OfNotice(entry.fact("informational")))}
		for _, versions := range entry.Ranges {
			if versions.Type == "SEMVER" || versions.Type == "ECOSYSTEM" {
				kept.Ranges = append(kept.Ranges, entry.bounded(versions.Events))
			}
		}
		if e.distribution == nil || r.fitToRelease(&kept, &entry, e.distribution, suffix) {
			advisories[e].Affected = append(advisories[e].Affected, kept)
		}
	}
	return advisories, sole && len(advisories) == 1
}

// fact returns a text that the entry's database adds, or "".
func (e *recordEntry) fact(name string) string {
	facts, _ := e.Database.(map[string]any)
	text, _ := facts[name].(string)
	return text
}

// bounded ends a range that has no end where GitHub says that it does. GitHub writes the bound
// apart from the events when the registry has no release with the fix.
func (e *recordEntry) bounded(events []event) []event {
	if slices.ContainsFunc(events, func(other event) bool { return other.Introduced == "" }) {
		return events
	}
	switch operator, version, _ := strings.Cut(e.fact("last_known_affected_version_range"), " "); {
	case version == "" || strings.ContainsAny(version, " ,"):
	case operator == "<=":
		return append(events, event{LastAffected: version})
	case operator == "<":
		return append(events, event{Limit: version})
	}
	return events
}

// fitToRelease makes an entry one of a distribution's release, and reports false if that is not matched.
func (r *record) fitToRelease(kept *affected, entry *recordEntry, d *distribution, suffix string) (matched bool) {
	kept.Release, matched = d.releaseOfSuffix(suffix)
	kept.Name = nameInRelease(kept.Release, kept.Name)
	if len(kept.Ranges) > 0 {
		kept.Versions = nil // They only spell the ranges out, and are most of a distribution's export.
	}
	// A distribution rates a flaw as its own build has it, so its word outranks a CVSS score.
	// Ubuntu writes that among the scores, Debian as the urgency, and the others before the summary.
	specific, _ := entry.Specific.(map[string]any)
	urgency, _ := specific["urgency"].(string)
	priority, _ := specific["ubuntu_priority"].(string)
	heading, _, _ := strings.Cut(r.Summary, ":")
	labels := []string{urgency, priority, heading}
	for _, v := range slices.Concat(entry.Severity, r.Severity) {
		labels = append(labels, v.Score)
	}
	for _, label := range labels {
		if own := rating.OfLabel(label); own.Rated() {
			kept.Rating = own
			break
		}
	}
	return matched
}

// addCVEs takes the CVEs that a distribution's record derives from. One such as DEBIAN-CVE-2024-1 is about that CVE alone.
func (a *advisory) addCVEs(upstream []string) {
	for _, id := range upstream {
		switch {
		case !strings.HasPrefix(id, "CVE-"):
		case strings.HasSuffix(a.ID, id):
			a.Aliases = append(slices.Clip(a.Aliases), id)
		default:
			a.Fixes = append(a.Fixes, id)
		}
	}
}

func scored(vectors []vector) (worst rating.Rating) {
	for _, v := range vectors {
		worst = worst.Worse(rating.OfVector(v.Score))
	}
	return worst
}

func (r *record) labelled() rating.Rating {
	label, _ := r.Database.Severity.(string)
	return rating.OfLabel(label)
}

func (r *record) weaknesses() (numbers []int) {
	ids, _ := r.Database.CWE.([]any)
	for _, id := range ids {
		text, _ := id.(string)
		if number, err := strconv.Atoi(strings.TrimPrefix(text, "CWE-")); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func (a *advisory) ids() []string { return append([]string{a.ID}, a.Aliases...) }

// rating returns the worst that the advisory gives any of its packages.
func (a *advisory) rating() (worst rating.Rating) {
	for _, entry := range a.Affected {
		worst = worst.Worse(entry.Rating)
	}
	return worst
}

// keys lists what finds the advisory in a pack: its packages, their releases and, so that it can lend its
// rating to an alias, its ids.
func (a *advisory) keys() []key {
	var keys []key
	for _, entry := range a.Affected {
		keys = append(keys, packageKey(entry.Name))
		if entry.Release != "" {
			keys = append(keys, releaseKey(entry.Release))
		}
	}
	if a.rating().Rated() {
		for _, id := range a.ids() {
			keys = append(keys, ratingKey(id))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
