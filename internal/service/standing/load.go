package standing

import (
	"context"
	"slices"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/history"
	"vaglio/internal/service/verdict"
	"vaglio/internal/store/db"
)

// basis is all that a verdict on several scans rests on.
type basis struct {
	project db.Project
	subject Subject
	parts   []db.Part
	// scans holds at least each part's latest attempt.
	scans  map[int64]db.Scan
	counts gate.Counts
	// otherBranch says that a policy may count only new findings.
	otherBranch bool
	unfinished  int
}

// defaultGates reads no findings and no alerts, so it costs the same whatever the projects hold.
func defaultGates(ctx context.Context, tx *db.Queries, projects []db.Project) (map[int64]apitype.ProjectGate, error) {
	bases, ids := map[int64]*basis{}, make([]int64, len(projects))
	for i, project := range projects {
		bases[project.ID], ids[i] = &basis{project: project, subject: Subject{Branch: project.DefaultBranch}}, project.ID
	}
	parts, err := tx.PartsOfDefaultBranches(ctx, ids)
	if err != nil {
		return nil, err
	}
	scans, err := scansOf(ctx, tx, parts, false)
	if err != nil {
		return nil, err
	}
	counts, err := tx.GateCounts(ctx, ids)
	if err != nil {
		return nil, err
	}
	unfinished, err := tx.ScansUnfinished(ctx, ids)
	for _, part := range parts {
		bases[part.ProjectID].parts = append(bases[part.ProjectID].parts, part)
	}
	for _, row := range counts {
		bases[row.ProjectID].counts = row.Counts
	}
	for _, scan := range unfinished {
		if b := bases[scan.ProjectID]; scan.Branch == b.subject.Branch {
			b.unfinished++
		}
	}
	gates := make(map[int64]apitype.ProjectGate, len(bases))
	for id, b := range bases {
		b.scans = scans
		gates[id] = b.judge()
	}
	return gates, err
}

func scansOf(ctx context.Context, tx *db.Queries, parts []db.Part, allThatStand bool) (map[int64]db.Scan, error) {
	var ids []int64
	for _, part := range parts {
		if ids = append(ids, part.LatestScanID); allThatStand {
			ids = append(ids, part.ScanIds...)
		}
	}
	rows, err := tx.ScansByID(ctx, ids)
	scans := make(map[int64]db.Scan, len(rows))
	for _, row := range rows {
		scans[row.ID] = row
	}
	return scans, err
}

func loadRef(ctx context.Context, reader *history.Reader, subject Subject) (b basis, err error) {
	b = basis{project: reader.Project, subject: subject}
	ref := history.BranchRef(subject.Branch)
	if subject.Release != "" {
		ref = history.ReleaseRef(subject.Release)
	}
	if b.parts, err = reader.Queries.PartsOfRefs(ctx, b.project.ID, []string{ref}); err != nil {
		return b, err
	}
	if b.scans, err = scansOf(ctx, reader.Queries, b.parts, true); err != nil {
		return b, err
	}
	b.otherBranch = subject.Release == "" && b.allOnOtherBranches()
	unfinished, err := reader.Queries.ScansUnfinished(ctx, []int64{b.project.ID})
	for _, scan := range unfinished {
		if subject.Release == "" && scan.Branch == subject.Branch || subject.Release != "" && scan.Release == subject.Release {
			b.unfinished++
		}
	}
	return b, err
}

func loadCommit(ctx context.Context, reader *history.Reader, subject Subject) (b basis, err error) {
	b = basis{project: reader.Project, subject: subject, scans: map[int64]db.Scan{}}
	scans, err := reader.Queries.ScansOfCommit(ctx, b.project.ID, subject.Commit)
	if err != nil {
		return b, err
	}
	finished := slices.DeleteFunc(slices.Clone(scans), func(scan db.Scan) bool { return scan.FinishedAt == nil })
	for _, scan := range finished {
		b.scans[scan.ID] = scan
	}
	b.unfinished, b.otherBranch = len(scans)-len(finished), b.allOnOtherBranches()
	b.parts, err = reader.PartsOf(ctx, finished)
	return b, err
}

// allOnOtherBranches is false as soon as one published scan counts all its findings, so a commit that is on the default branch always does.
func (b *basis) allOnOtherBranches() bool {
	for _, scan := range b.scans {
		if scan.PublishedAt != nil && !verdict.IsOtherBranch(b.project, scan) {
			return false
		}
	}
	return true
}
