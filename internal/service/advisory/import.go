package advisory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/blob"
	"vaglio/internal/store/db"
)

// anyEcosystem names an uploaded file whose records alone say what it is.
const anyEcosystem = "any"

var errRepeat = errors.New("the import was accepted before")

// Export is a zip of OSV records.
type Export struct {
	// Ecosystem is empty unless the file's folder names it.
	Ecosystem string
	Content   io.Reader
	// Size is the announced one, if any, by which a file that is too large is refused unread.
	Size int64
}

// ImportPath imports a zip, or a folder of <Ecosystem>/all.zip.
func (s *Service) ImportPath(ctx context.Context, actor auth.Actor, path string, options Options) (Job, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Job{}, err
	}
	ecosystems := []string{""}
	if info.IsDir() {
		ecosystems = osv.Ecosystems()
	}
	var exports []Export
	for _, ecosystem := range ecosystems {
		name := path
		if ecosystem != "" {
			name = filepath.Join(path, ecosystem, "all.zip")
		}
		file, err := os.Open(name)
		if errors.Is(err, os.ErrNotExist) {
			continue
		} else if err != nil {
			return Job{}, err
		}
		defer file.Close()
		exports = append(exports, Export{Ecosystem: ecosystem, Content: file})
	}
	if len(exports) == 0 {
		return Job{}, fault.AdvisoryInvalid.New("%s holds no <Ecosystem>/all.zip for any of %s. Name the folder above those, or one zip.",
			path, strings.Join(ecosystems, ", "))
	}
	return s.Import(ctx, actor, options, exports...)
}

// Import stores the exports and accepts the job that makes a generation of them. They are
// public data, so they are not encrypted, and the operator needs no instance key.
func (s *Service) Import(ctx context.Context, actor auth.Actor, options Options, exports ...Export) (Job, error) {
	if err := actor.RequireAdmin(); err != nil {
		return Job{}, err
	}
	stored := blob.NewWriter(ctx, db.New(s.Pool))
	defer stored.Discard()
	digests, err := s.upload(stored, exports)
	if err := errors.Join(err, stored.Wait()); err != nil {
		return Job{}, err
	}
	var accepted db.Job
	err = s.locked(ctx, func(tx *db.Queries) error {
		blobID, err := stored.Link(tx)
		if err != nil {
			return err
		}
		var fresh bool
		accepted, fresh, err = s.JobLimits.Accept(ctx, tx, job.Request{
			Kind: Kind, Client: actor.Client, By: actor.Name, Key: options.Key, Command: options.command(digests), BlobID: blobID,
			Payload: payload{Origin: OriginImport, Exports: len(exports), Confirm: options.Confirm},
		})
		if err == nil && !fresh {
			return errRepeat
		}
		return err
	})
	if err != nil && !errors.Is(err, errRepeat) {
		return Job{}, err
	}
	return describeJob(accepted), nil
}

func (s *Service) upload(to io.Writer, exports []Export) (digests []byte, err error) {
	files := protocol.NewInputWriter(to)
	for _, export := range exports {
		if err := s.checkUpload(export.Size, nil); err != nil {
			return nil, err
		}
		file, err := files.File(cmp.Or(export.Ecosystem, anyEcosystem))
		if err != nil {
			return nil, err
		}
		sum := sha256.New()
		if _, err := io.Copy(io.MultiWriter(file, sum), &meter{from: export.Content, tell: s.checkUpload}); err != nil {
			return nil, err
		}
		digests = sum.Sum(digests)
	}
	return digests, files.Close()
}

func (s *Service) checkUpload(read int64, err error) error {
	switch {
	case read > s.MaxUpload:
		return fault.UploadTooLarge.New("The export has more than the %d bytes that --max-upload allows.", s.MaxUpload)
	case err != nil && !errors.Is(err, io.EOF):
		return fault.UploadIncomplete.New("The export broke off after %d bytes. Nothing was kept; send it again.", read)
	}
	return err
}

func (w *build) importAll(ctx context.Context) error {
	w.progress.Exports = w.payload.Exports
	return protocol.ReadInput(blob.NewReader(ctx, w.Queries, *w.lease.Job.BlobID), func(ecosystem string, content io.Reader) error {
		if ecosystem == anyEcosystem {
			ecosystem = ""
		}
		w.begin(ecosystem)
		return w.take(ctx, content, 0, db.AdvisoryMember{Ecosystem: ecosystem, FetchedAt: w.lease.Job.CreatedAt})
	})
}
