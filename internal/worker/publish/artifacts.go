package publish

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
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
		e.index.Components = len(components)
		if err := e.storeSBOM(ctx, tx, artifact, content, components); err != nil {
			return err
		}
	}
	return nil
}

// storeSBOM stores the document and its components, unless a predecessor has the same but for the label.
func (e *insertion) storeSBOM(ctx context.Context, tx *db.Queries, artifact protocol.Artifact, content []byte, components []sbom.Component) error {
	head, body, err := sbom.Label(content, e.subject)
	if err != nil {
		return err
	}
	row := db.ArtifactCreateParams{
		ScanID: e.scanID, Kind: artifact.Kind, Head: head, Size: int64(len(head) + len(body)), Digest: protocol.Digest(slices.Concat(head, body)),
	}
	if row.Provenance, err = json.Marshal(artifact.Provenance); err != nil {
		return err
	}
	list := db.ScanListCreateParams{ScanID: e.scanID, Kind: "components", Digest: protocol.DigestOf([]any{protocol.Digest(body), artifact.Checked}), StoredUnder: e.scanID}
	same, err := e.earlier.SameLists(ctx, list.Kind, list.Digest)
	if err == nil && len(same) > 0 {
		row.BlobID, err = soundBlob(ctx, tx, same[0].ScanID, body)
	}
	if err != nil {
		return err
	}
	if row.BlobID != 0 {
		list.StoredUnder = same[0].StoredUnder
	} else {
		if row.BlobID, err = blob.Store(ctx, tx, bytes.NewReader(body)); err != nil {
			return err
		}
		if err := e.copyComponents(ctx, tx, components); err != nil {
			return err
		}
	}
	if err := tx.ScanListCreate(ctx, list); err != nil {
		return err
	}
	return tx.ArtifactCreate(ctx, row)
}

// soundBlob returns the blob of a scan's SBOM, or 0 if it no longer holds that body. Scanning again must mend a damaged one.
func soundBlob(ctx context.Context, tx *db.Queries, scanID int64, body []byte) (int64, error) {
	artifact, err := tx.Artifact(ctx, scanID, protocol.SBOM)
	if err != nil {
		return 0, err
	}
	stored, err := io.ReadAll(blob.NewReader(ctx, tx, artifact.BlobID))
	if errors.Is(err, blob.ErrLost) || err == nil && !bytes.Equal(stored, body) {
		return 0, nil
	}
	return artifact.BlobID, err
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
	_, err := tx.ComponentsCopy(ctx, rows)
	return err
}
