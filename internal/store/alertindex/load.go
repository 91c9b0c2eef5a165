package alertindex

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/finding"
	"vaglio/internal/store/db"
)

// keptChanges is how many revisions a reader may be behind and still read only what changed.
const keptChanges = 200

// load reads all of the projects' sets.
func load(ctx context.Context, queries *db.Queries, projects []*Project) error {
	rows, err := queries.AlertSets(ctx, IDsOf(projects))
	if err != nil {
		return err
	}
	sets := map[int64]setsByKind{}
	for _, project := range projects {
		sets[project.ID] = setsByKind{}
	}
	for _, row := range rows {
		if err := sets[row.ProjectID].add(row); err != nil {
			return err
		}
	}
	for _, project := range projects {
		project.Kinds = sets[project.ID].kinds()
	}
	return nil
}

// catchUp fills in a project from an earlier index of it and the sets that have changed since. A long history has
// thousands of sets of resolved alerts, which would otherwise be read after every push. It reports false if all must be read.
func catchUp(ctx context.Context, queries *db.Queries, project, earlier *Project) (done bool, err error) {
	if earlier == nil {
		return false, nil
	}
	changes, err := queries.AlertSetChanges(ctx, project.ID, earlier.Revision)
	if err != nil || len(changes) == 0 {
		project.Kinds = earlier.Kinds
		return err == nil, err
	}
	latest, changed := changes[len(changes)-1].Revision, map[[16]byte]bool{}
	if latest-earlier.Revision > keptChanges {
		return false, nil
	}
	for _, change := range changes {
		for _, digest := range change.Digests {
			changed[digest] = true
		}
	}
	rows, err := queries.AlertSetsChanged(ctx, project.ID, slices.Collect(maps.Keys(changed)))
	// A change between the two queries may have moved an alert to a set that was not asked for.
	if err != nil || len(rows) == 0 || rows[0].Revision != latest {
		return false, err
	}
	renewed := setsByKind{}
	for _, row := range rows {
		if err := renewed.add(row.AlertSet); err != nil {
			return false, err
		}
	}
	isChanged := func(set Set) bool { return changed[set.digest] }
	for _, kind := range earlier.Kinds {
		if renewed[kind.Traits] == nil && !slices.ContainsFunc(kind.Sets, isChanged) {
			project.Kinds = append(project.Kinds, kind)
		} else {
			renewed[kind.Traits] = append(slices.DeleteFunc(slices.Clone(kind.Sets), isChanged), renewed[kind.Traits]...)
		}
	}
	project.Kinds = append(project.Kinds, renewed.kinds()...)
	return true, nil
}

type setsByKind map[Traits][]Set

func (s setsByKind) add(row db.AlertSet) error {
	ordinals := roaring.New()
	if err := ordinals.UnmarshalBinary(row.Ordinals); err != nil {
		return err
	}
	traits := Traits{
		OwnerID: row.OwnerID, Severity: row.Severity, GateSeverity: row.GateSeverity, Doubtful: row.Doubtful, AlwaysBlocked: row.AlwaysBlocked,
		Status: row.Status, State: finding.State(row.State), Category: row.Category, scanners: row.Scanners, targets: row.Targets,
	}
	times := Times{row.FirstSeenAt.UnixMicro(), microseconds(row.DueAt), microseconds(row.EndedAt), microseconds(row.ExpiresAt)}
	s[traits] = append(s[traits], Set{times, row.ScanID, ordinals.ToArray(), row.Digest})
	return nil
}

func (s setsByKind) kinds() (kinds []Kind) {
	for traits, sets := range s {
		if len(sets) == 0 {
			continue
		}
		slices.SortFunc(sets, func(a, b Set) int { return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.ScanID, b.ScanID)) })
		kind := Kind{Traits: traits, Scanners: strings.Split(traits.scanners, nameSeparator), Targets: strings.Split(traits.targets, nameSeparator), Sets: slices.Clone(sets)}
		for _, set := range sets {
			kind.Count += len(set.Ordinals)
		}
		kinds = append(kinds, kind)
	}
	return kinds
}
