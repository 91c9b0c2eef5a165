package advisory

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/store/blob"
	"vaglio/internal/store/db"
)

// store makes a pack a member of the job's generation. It writes the content only if the database lacks it.
func (w *build) store(ctx context.Context, pack osv.Pack, member db.AdvisoryMember) error {
	file, err := os.Open(pack.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	digest, size, err := digestOf(file)
	if err != nil {
		return err
	}
	member.Ecosystem = pack.Ecosystem
	known, err := w.Queries.AdvisoryPackByDigest(ctx, digest)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return err
	}
	if err == nil && verify(ctx, w.Queries, known) == nil {
		member.PackID = known.ID
		return w.lease.InTx(ctx, func(tx *db.Queries) error { return w.add(ctx, tx, member) })
	}
	content := blob.NewWriter(ctx, w.Queries)
	defer content.Discard()
	_, err = io.Copy(content, io.NewSectionReader(file, 0, size))
	if err := errors.Join(err, content.Wait()); err != nil {
		return err
	}
	return w.lease.InTx(ctx, func(tx *db.Queries) error {
		blobID, err := content.Link(tx)
		if err != nil {
			return err
		}
		stored, err := tx.AdvisoryPackCreate(ctx, db.AdvisoryPackCreateParams{
			Ecosystem: pack.Ecosystem, BlobID: blobID, Digest: digest, Size: size, Records: int32(pack.Records), Packages: int32(pack.Packages), Newest: pack.Newest,
		})
		if err != nil {
			return err
		}
		if err := verify(ctx, tx, stored); err != nil {
			return err
		}
		member.PackID = stored.ID
		return w.add(ctx, tx, member)
	})
}

// add records a member under the lease, so that a later attempt need not fetch it again.
func (w *build) add(ctx context.Context, tx *db.Queries, member db.AdvisoryMember) (err error) {
	if err := tx.AdvisoryGenerationsLock(ctx); err != nil {
		return err
	}
	if member.GenerationID, err = tx.AdvisoryGenerationOfJob(ctx, w.lease.Job.ID, w.payload.Origin, w.lease.Job.SubmittedBy); err != nil {
		return err
	}
	if err := tx.AdvisoryMemberAdd(ctx, db.AdvisoryMemberAddParams(member)); err != nil {
		return err
	}
	return w.lease.Save(ctx, tx, job.Step{Stage: StageStoring})
}

// verify reads a stored pack back. One that is damaged, or in another version's format, is never used again.
func verify(ctx context.Context, queries *db.Queries, pack db.AdvisoryPack) error {
	content := bufio.NewReader(blob.NewReader(ctx, queries, pack.BlobID))
	head, _ := content.Peek(len(osv.PackFormat))
	current := string(head) == osv.PackFormat
	digest, _, err := digestOf(content)
	if err == nil && (!current || digest != pack.Digest) {
		err = fmt.Errorf("the stored pack for %s is not the one that was built", pack.Ecosystem)
	}
	return err
}

func digestOf(content io.Reader) (digest string, size int64, err error) {
	sum := sha256.New()
	size, err = io.Copy(sum, content)
	return hex.EncodeToString(sum.Sum(nil)), size, err
}
