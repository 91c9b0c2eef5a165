package evidence

import (
	"bytes"
	"context"
	"io"

	"vaglio/internal/store/blob"
	"vaglio/internal/store/db"
)

// OpenSBOM reads a stored SBOM: its own head, and then the rest, which other scans may share.
func OpenSBOM(ctx context.Context, queries *db.Queries, artifact db.Artifact) io.Reader {
	return io.MultiReader(bytes.NewReader(artifact.Head), blob.NewReader(ctx, queries, artifact.BlobID))
}
