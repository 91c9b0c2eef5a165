// Package advisory keeps the generations of advisory data, and does the jobs that build them.
package advisory

import (
	"context"
	"io"
	"slices"

	"vaglio/internal/scanner/protocol"
	"vaglio/internal/store/blob"
	"vaglio/internal/store/db"
)

// Kind is the kind of the jobs that build a generation.
const Kind = "advisories"

// The roles of a generation that has been built.
const (
	roleActive   = "active"
	rolePrevious = "previous"
	roleRetired  = "retired"
)

// generation is a row for each of its ecosystems. Without rows there is none.
type generation []db.AdvisoryMembersInUseRow

func inUse(ctx context.Context, queries *db.Queries) (active, previous generation, err error) {
	rows, err := queries.AdvisoryMembersInUse(ctx)
	for _, row := range rows {
		if row.AdvisoryGeneration.Role == roleActive {
			active = append(active, row)
		} else {
			previous = append(previous, row)
		}
	}
	return active, previous, err
}

func (g generation) id() int64 {
	if len(g) == 0 {
		return 0
	}
	return g[0].AdvisoryGeneration.ID
}

func (g generation) find(ecosystem string) (db.AdvisoryMembersInUseRow, bool) {
	for _, row := range g {
		if row.AdvisoryMember.Ecosystem == ecosystem {
			return row, true
		}
	}
	return db.AdvisoryMembersInUseRow{}, false
}

// Selection is the part of the active generation that one run needs.
type Selection struct {
	Generation protocol.Generation
	// Coming is the job that is about to bring data that is missing, or nil.
	Coming *Job
	blobs  map[string]int64
}

// Select returns the active generation's packs for those ecosystems.
func Select(ctx context.Context, queries *db.Queries, ecosystems []string) (Selection, error) {
	// Jobs first: an update that ends between the two reads is then seen in one or the other.
	updates, err := queries.AdvisoryJobsUnfinished(ctx)
	if err != nil {
		return Selection{}, err
	}
	active, _, err := inUse(ctx, queries)
	selection := Selection{Generation: protocol.Generation{ID: active.id()}, Coming: coming(updates, active, ecosystems), blobs: map[string]int64{}}
	for _, row := range active {
		if pack := row.AdvisoryPack; slices.Contains(ecosystems, pack.Ecosystem) {
			selection.Generation.Packs = append(selection.Generation.Packs,
				protocol.Pack{Ecosystem: pack.Ecosystem, Digest: pack.Digest, FetchedAt: row.AdvisoryMember.FetchedAt})
			selection.blobs[pack.Digest] = pack.BlobID
		}
	}
	return selection, err
}

// Open reads one of the selection's packs.
func (s Selection) Open(ctx context.Context, queries *db.Queries, pack protocol.Pack) io.Reader {
	return blob.NewReader(ctx, queries, s.blobs[pack.Digest])
}
