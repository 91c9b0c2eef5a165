package publish

import (
	"context"
	"errors"
	"io"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/gitref"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/scanner/source"
	"vaglio/internal/store/blob"
	"vaglio/internal/store/db"
)

// input is the stream of a job's files, produced while the scanner reads it.
type input struct {
	*io.PipeReader
	stop     context.CancelFunc
	produced chan error
}

// close ends the stream and returns what kept it from being produced, which the scanner saw only as a broken connection.
func (in input) close() error {
	in.stop()
	_ = in.Close()
	if err := <-in.produced; !errors.Is(err, io.ErrClosedPipe) && !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (p *publication) openInput(ctx context.Context) (input, error) {
	produce := p.decryptUpload
	if p.payload.Folder != "" {
		folder, err := p.admitFolder(ctx)
		if err != nil {
			return input{}, err
		}
		produce = func(ctx context.Context, w io.Writer) error { return packFolder(ctx, folder, p.Private, w) }
	}
	ctx, stop := context.WithCancel(ctx)
	reader, writer := io.Pipe()
	in := input{reader, stop, make(chan error, 1)}
	go func() {
		err := produce(ctx, writer)
		_ = writer.CloseWithError(err)
		in.produced <- err
	}()
	return in, nil
}

func (p *publication) decryptUpload(ctx context.Context, w io.Writer) error {
	plain, err := p.Key.Decrypt(blob.NewReader(ctx, p.Queries, *p.lease.Job.BlobID))
	if err == nil {
		_, err = io.Copy(w, plain)
	}
	if errors.Is(err, blob.ErrLost) {
		return fault.InputLost.New("Part of the upload is no longer in the database. Submit it again.")
	}
	return err
}

// admitFolder resolves the folder on this host, where its links can be seen, and records what it has checked out.
func (p *publication) admitFolder(ctx context.Context) (string, error) {
	within, err := source.Allowed(p.payload.Within, p.Roots)
	if err != nil {
		return "", err
	}
	folder, err := source.Allowed(p.payload.Folder, []string{within})
	if err != nil || p.payload.NamedBranch {
		return folder, err
	}
	branch, commit := source.Revision(ctx, folder)
	branch, _ = gitref.Branch(branch) // A name that cannot be stored is no branch.
	return folder, p.lease.InTx(ctx, func(tx *db.Queries) error {
		if err := tx.ScanSetSource(ctx, p.scanID, branch, commit); err != nil {
			return err
		}
		return p.lease.Save(ctx, tx, job.Step{Stage: "unpacking"})
	})
}

func packFolder(ctx context.Context, folder string, private []string, w io.Writer) error {
	files := protocol.NewInputWriter(w)
	archive, err := files.File("")
	if err != nil {
		return err
	}
	if err := source.Pack(ctx, folder, private, archive); err != nil {
		return err
	}
	return files.Close()
}
