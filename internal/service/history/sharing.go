package history

import (
	"cmp"
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/finding"
)

// sharing finds the findings that are one problem although their identities differ: one advisory on one
// package, or one secret in one place. It maps what a finding is about to the group that has such a finding.
type sharing struct {
	// groups is keyed by the subject's hash. The subjects of a million secrets would take 300 MB.
	groups map[uint64]int64
	// keyReplaced says that the digests of secrets cannot be compared with earlier ones.
	keyReplaced bool
}

// subject is a package and an advisory, or a place and the digest of a secret.
type subject struct {
	where, what string
	line        int32
}

var subjectSeed = maphash.MakeSeed()

func (s subject) hash() uint64 { return maphash.Comparable(subjectSeed, s) }

// Not every report gives a secret's value. Such a secret is taken for any other at its place.
const anySecret, unknownSecret = "any", "unknown"

func mayShare(category finding.Category) bool {
	return category == finding.Vulnerability || category == finding.Secret
}

// find returns the group that the finding belongs to.
func (s sharing) find(f *finding.Finding) (group int64, found bool) {
	subjects := advisorySubjects(f)
	if f.Category == finding.Secret && f.Line > 0 {
		subjects = []subject{{f.Path, f.Metadata.SecretID, f.Line}, {f.Path, unknownSecret, f.Line}}
		if f.Metadata.SecretID == "" || s.keyReplaced {
			subjects = []subject{{f.Path, anySecret, f.Line}}
		}
	}
	for _, subject := range subjects {
		if group, found = s.groups[subject.hash()]; found {
			break
		}
	}
	return group, found
}

// add lets later findings about the same thing find the group.
func (s sharing) add(f *finding.Finding, group int64) {
	subjects := advisorySubjects(f)
	if f.Category == finding.Secret && f.Line > 0 {
		subjects = []subject{{f.Path, cmp.Or(f.Metadata.SecretID, unknownSecret), f.Line}, {f.Path, anySecret, f.Line}}
	}
	for _, subject := range subjects {
		if _, taken := s.groups[subject.hash()]; !taken {
			s.groups[subject.hash()] = group
		}
	}
}

func advisorySubjects(f *finding.Finding) (subjects []subject) {
	for _, advisory := range advisoriesOf(f) {
		subjects = append(subjects, subject{where: plainPackageName(f.Metadata.Package), what: advisory})
	}
	return subjects
}

// advisoriesOf returns the ids of the advisory that a finding on a package reports.
func advisoriesOf(f *finding.Finding) []string {
	switch {
	case f.Category != finding.Vulnerability || f.Metadata.Package == "":
		return nil
	case len(f.Metadata.Advisories) == 0:
		return []string{f.Rule}
	}
	return f.Metadata.Advisories
}

var separators = strings.NewReplacer("_", "-", ".", "-")

// plainPackageName evens out how scanners spell one package: case, separators, and Maven's group, which some leave out.
func plainPackageName(name string) string {
	return separators.Replace(strings.ToLower(name[strings.LastIndexByte(name, ':')+1:]))
}

// loadSharing returns the project's alerts that one of the changed findings may join.
func (t *Tx) loadSharing(ctx context.Context, changes []change, keyReplaced bool) (*sharing, error) {
	secretPaths := map[string]bool{}
	for _, c := range changes {
		if !c.gone && c.from.category(c.Ordinal) == string(finding.Secret) {
			secretPaths[c.from.PathOf(c.Ordinal)] = true
		}
	}
	ids, err := t.Queries.AlertIDsShareable(ctx, t.Project.ID, slices.Collect(maps.Keys(secretPaths)))
	shared := &sharing{groups: map[uint64]int64{}, keyReplaced: keyReplaced}
	for batch := range slices.Chunk(ids, alertBatch) {
		alerts, err := t.Queries.AlertSubjects(ctx, batch)
		if err != nil {
			return nil, err
		}
		for _, alert := range alerts {
			f := finding.Finding{Category: finding.Category(alert.Category), Path: alert.Path, Line: alert.Line}
			if err := json.Unmarshal([]byte(alert.Metadata), &f.Metadata); err != nil {
				return nil, err
			}
			f.Metadata.Package, f.Metadata.Advisories = alert.Package, alert.Advisories
			shared.add(&f, alert.ID)
		}
	}
	return shared, err
}

// readShareable reads those of the findings that may be one problem with another.
func (r *Reader) readShareable(ctx context.Context, findings []standingFinding) (map[standingFinding]*finding.Finding, error) {
	wanted := map[*source]map[uint32]standingFinding{}
	for _, f := range findings {
		if mayShare(finding.Category(f.from.category(f.Ordinal))) {
			if wanted[f.from] == nil {
				wanted[f.from] = map[uint32]standingFinding{}
			}
			wanted[f.from][f.Ordinal] = f
		}
	}
	details := map[standingFinding]*finding.Finding{}
	for from, byOrdinal := range wanted {
		err := from.Each(ctx, r.Queries, slices.Collect(maps.Keys(byOrdinal)), func(ordinal uint32, f *finding.Finding) { details[byOrdinal[ordinal]] = f })
		if err != nil {
			return nil, err
		}
	}
	return details, nil
}
