package publish

import (
	"cmp"
	"context"
	"errors"
	"io"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/gitref"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/scanner/source"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/scan"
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
	if p.payload.Rechecks != 0 {
		produce = p.writeRecheck
	} else if p.payload.Folder != "" {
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
	if err != nil {
		return "", err
	}
	checkout, err := source.Inspect(ctx, folder, p.Private...)
	if err != nil {
		return "", err
	}
	return folder, p.lease.InTx(ctx, func(tx *db.Queries) error {
		project, err := tx.ProjectByID(ctx, *p.lease.Job.ProjectID)
		if err != nil {
			return err
		}
		repositoryDefault, _ := gitref.Branch(cmp.Or(checkout.DefaultBranch, checkout.UsualBranch))
		if project, err = scan.SettleDefaultBranch(ctx, tx, auth.Operator(), project, repositoryDefault); err != nil {
			return err
		}
		if !p.payload.NamedBranch {
			branch, commit := folderOrigin(checkout, project, p.payload.Folder)
			if err := tx.ScanSetSource(ctx, p.scanID, branch, commit); err != nil {
				return err
			}
		}
		return p.lease.Save(ctx, tx, job.Step{Stage: "unpacking"})
	})
}

// folderOrigin names the code in a folder. Scans of the default branch are everyone's baseline, so
// work that is not committed and pushed never gets its name. Changed files are not the commit's either.
func folderOrigin(checkout source.Checkout, project db.Project, folder string) (branch, commit string) {
	branch, commit = checkout.Branch, checkout.Commit
	if checkout.Changed() != "" {
		commit = ""
	}
	switch {
	case checkout.Top == "" && folder == project.Folder:
		branch = project.DefaultBranch // Without Git, the project's own folder is its only code.
	case branch != "" && commit == "", branch == project.DefaultBranch && checkout.OutOfStep:
		branch = gitref.Local(branch)
	}
	branch, _ = gitref.Branch(branch) // A name that cannot be stored is no branch.
	return branch, commit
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
