package scan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"mime/multipart"
	"path"
	"slices"
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/pipe"
	"vaglio/internal/model/safetext"
	"vaglio/internal/redact"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/scanner/report"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/blob"
	"vaglio/internal/store/db"
)

const (
	maxUploadFiles = 1000
	maxFileName    = 200
)

// Upload takes in the files of one scan, encrypting them as they come. Nothing lasts unless Accept succeeds.
type Upload struct {
	service *Service
	actor   auth.Actor
	owner   db.Project
	stored  *blob.Writer
	sealed  io.WriteCloser
	files   *protocol.InputWriter
	names   []string
	formats []string
	digests []byte
	size    int64
}

// Upload begins an upload of the announced size, which is -1 when unknown. Close it in any case.
func (s *Service) Upload(ctx context.Context, actor auth.Actor, projectName string, announced int64) (*Upload, error) {
	owner, err := access.Project(ctx, s.queries(), actor, projectName, auth.Submitter)
	if err != nil {
		return nil, err
	}
	u := &Upload{service: s, actor: actor, owner: owner, stored: blob.NewWriter(ctx, s.queries())}
	if announced > s.Limits.UploadBytes {
		return nil, u.errTooLarge()
	}
	if u.sealed, err = s.Key.Encrypt(u.stored); err != nil {
		return nil, err
	}
	u.files = protocol.NewInputWriter(u.sealed)
	return u, nil
}

// Check says early, before a long upload, what Accept would have against the submission.
func (u *Upload) Check(submission apitype.Submission) error { return normalise(&submission, u.owner) }

// AddPart takes a file of a multipart body. A field named "file:FORMAT" gives that file a format of its own.
func (u *Upload) AddPart(part *multipart.Part) error {
	format, isNamed := strings.CutPrefix(part.FormName(), "file:")
	if !isNamed {
		format = ""
	} else if !slices.Contains(report.Formats(), format) {
		return fault.InvalidRequest.New("%.40q is not a report's format; use %s.", format, strings.Join(report.Formats(), ", "))
	}
	return u.add(part.FileName(), format, part)
}

// Add takes one file. Its name may be empty.
func (u *Upload) Add(name string, content io.Reader) error { return u.add(name, "", content) }

func (u *Upload) add(name, format string, content io.Reader) error {
	if len(u.names) == maxUploadFiles {
		return fault.TooManyFiles.New("One scan takes at most %d uploaded files.", maxUploadFiles)
	}
	if name != "" {
		name = strings.Join(strings.Fields(path.Base(strings.ReplaceAll(name, `\`, "/"))), " ")
		name = safetext.Fit(strings.Map(printable, redact.New(nil).Text(name)), maxFileName)
	}
	file, err := u.files.File(name)
	if err != nil {
		return err
	}
	// One core receives and hashes while another compresses and encrypts.
	digest := sha256.New()
	received := pipe.ReadAhead(context.Background(), io.TeeReader(metered{u, content}, digest))
	_, err = io.Copy(file, received)
	if err := cmp.Or(received.Close(), err); err != nil {
		return err
	}
	u.names, u.formats, u.digests = append(u.names, name), append(u.formats, format), digest.Sum(u.digests)
	return nil
}

// metered holds a file to the upload's limit, and tells its breaking off from a failure to store it.
type metered struct {
	upload  *Upload
	content io.Reader
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.content.Read(p)
	switch m.upload.size += int64(n); {
	case m.upload.size > m.upload.service.Limits.UploadBytes:
		return 0, m.upload.errTooLarge()
	case err != nil && err != io.EOF:
		return 0, fault.UploadIncomplete.New("The upload broke off after %d bytes. Nothing was kept; send it again.", m.upload.size)
	}
	return n, err
}

func printable(c rune) rune {
	if c < ' ' || c == 0x7f {
		return -1
	}
	return c
}

func (u *Upload) errTooLarge() error {
	return fault.UploadTooLarge.New("The upload has more than the %d bytes that --max-upload allows.", u.service.Limits.UploadBytes)
}

// Accept makes the scan. Success means that it is accepted, not that it is scanned.
func (u *Upload) Accept(ctx context.Context, submission apitype.Submission) (apitype.Scan, error) {
	input := "report"
	if submission.Format == protocol.SourceFormat {
		input = "archive"
	}
	if len(u.names) == 0 || len(u.names) > 1 && input == "archive" {
		return apitype.Scan{}, fault.InvalidRequest.New("Send one archive of source code, or one or more reports.")
	}
	payload := Payload{InputDigest: protocol.Digest(u.digests)}
	// Left out unless used, so that a repeat of a submission from before it existed finds its scan.
	if cmp.Or(u.formats...) != "" {
		if input == "archive" {
			return apitype.Scan{}, fault.InvalidRequest.New("An archive of source code cannot also have a report's format.")
		}
		payload.Options.FileFormats = u.formats
	}
	if err := errors.Join(u.files.Close(), u.sealed.Close(), u.stored.Wait()); err != nil {
		return apitype.Scan{}, err
	}
	return u.service.accept(ctx, u.actor, u.owner, acceptance{
		Submission: submission, input: input, label: safetext.Fit(strings.Trim(strings.Join(u.names, ", "), ", "), finding.MaxName),
		payload: payload, upload: u.stored,
	})
}

// Close removes what was stored, unless it now belongs to a scan.
func (u *Upload) Close() { u.stored.Discard() }
