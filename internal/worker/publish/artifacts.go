package publish

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/scanner/sbom"
	"vaglio/internal/store/blob"
	"vaglio/internal/store/db"
)

// copyArtifacts admits what the manifest attests and nothing else, and then says in the SBOM what it describes.
func (e *insertion) copyArtifacts(ctx context.Context, tx *db.Queries) error {
	for _, artifact := range e.stream.manifest.Artifacts {
		content, err := e.scanner.SBOM(ctx, e.stream.id, artifact.Size)
		if err != nil {
			return lostRun(err)
		}
		if int64(len(content)) != artifact.Size || protocol.Digest(content) != artifact.Digest {
			return fault.ArtifactMismatch.New("The scanner's SBOM does not have the size and digest that its manifest attests.")
		}
		document, err := sbom.Verify(content, e.stream.limits.SBOMBytes)
		if err != nil {
			return err
		}
		components := document.Components
		if err := e.watch(ctx, tx, artifact, slices.Concat(components, document.Subjects)); err != nil {
			return err
		}
		for i := range components {
			components[i].Checked = artifact.Checked.Has(i)
		}
		if err := e.copyComponents(ctx, tx, components); err != nil {
			return err
		}
		if content, err = sbom.Label(content, e.subject); err != nil {
			return err
		}
		row := db.ArtifactCreateParams{ScanID: e.scanID, Kind: artifact.Kind, Size: int64(len(content)), Digest: protocol.Digest(content)}
		if row.Provenance, err = json.Marshal(artifact.Provenance); err != nil {
			return err
		}
		if row.BlobID, err = blob.Store(ctx, tx, bytes.NewReader(content)); err != nil {
			return err
		}
		if err := tx.ArtifactCreate(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

func (e *insertion) copyComponents(ctx context.Context, tx *db.Queries, components []sbom.Component) error {
	slices.SortStableFunc(components, func(a, b sbom.Component) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Version, b.Version))
	})
	rows := make([]db.ComponentsCopyParams, len(components))
	for i, c := range components {
		rows[i] = db.ComponentsCopyParams{
			ScanID: e.scanID, Ordinal: int32(i), Name: c.Name, Version: c.Version, Purl: c.PURL, Type: c.Type,
			Licences: append([]string{}, c.Licences...), Paths: append([]string{}, c.Paths...), Checked: &c.Checked,
		}
	}
	e.index.Components = len(rows)
	_, err := tx.ComponentsCopy(ctx, rows)
	return err
}
