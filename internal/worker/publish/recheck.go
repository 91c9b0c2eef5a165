package publish

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/scanner/sbom"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// writeRecheck writes a recheck's input: what it takes over from the submitted scan, and that scan's SBOM.
func (p *publication) writeRecheck(ctx context.Context, w io.Writer) error {
	artifact, err := p.Queries.Artifact(ctx, p.payload.Rechecks, protocol.SBOM)
	if err != nil {
		return err
	}
	basis, err := p.recheckBasis(ctx, artifact)
	if err != nil {
		return err
	}
	files := protocol.NewInputWriter(w)
	file, err := files.File("basis")
	if err != nil {
		return err
	}
	if err := json.MarshalWrite(file, basis); err != nil {
		return err
	}
	if file, err = files.File("sbom"); err != nil {
		return err
	}
	if _, err := io.Copy(file, evidence.OpenSBOM(ctx, p.Queries, artifact)); err != nil {
		return err
	}
	return files.Close()
}

func (p *publication) recheckBasis(ctx context.Context, artifact db.Artifact) (protocol.RecheckBasis, error) {
	basis := protocol.RecheckBasis{Scan: artifact.ScanID}
	rows, err := p.Queries.ScansByID(ctx, []int64{artifact.ScanID})
	if err != nil || len(rows) == 0 {
		return basis, cmp.Or[error](err, fault.InputLost.New("The scan to recheck was deleted."))
	}
	origin := rows[0]
	for _, coverage := range origin.Coverage {
		if coverage.Scanner == osv.Scanner {
			basis.Coverage, basis.Complete = coverage, coverage.Outcome.Whole() && origin.Status != scanstatus.Cancelled
		}
	}
	known, err := p.Review.History(ctx, origin.ProjectID)
	if err != nil {
		return basis, err
	}
	findings, err := known.Scan(ctx, origin.ID)
	if err != nil {
		return basis, err
	}
	packageOf := findings.Lookup(facet.Package)
	basis.RedactedFindings = slices.ContainsFunc(findings.Any(facet.Scanner, osv.Scanner).ToArray(), func(ordinal uint32) bool {
		return strings.Contains(packageOf(ordinal), finding.Redacted)
	})
	return basis, json.Unmarshal(artifact.Provenance, &basis.Provenance)
}

// watch records what a later advisory update needs to tell whether it changes the SBOM's findings.
// Other branches' SBOMs are not watched, and get their list only if that changes.
func (e *insertion) watch(ctx context.Context, tx *db.Queries, artifact protocol.Artifact, packages []sbom.Component) error {
	row := db.WatchCreateParams{ScanID: e.scanID, Matches: artifact.Matches, Exploited: append([]string{}, slices.Sorted(maps.Keys(e.exploited))...)}
	for _, coverage := range e.coverage {
		row.Generation = max(row.Generation, coverage.Generation)
	}
	if e.watched {
		row.Packages = new(osv.WatchList(packages))
	}
	return tx.WatchCreate(ctx, row)
}
