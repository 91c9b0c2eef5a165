package scanner

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/source"
)

const (
	zipMagic = "PK\x03\x04"
	// maxArchivedReports bounds the reports in one archive.
	maxArchivedReports = 1000
)

// readUpload reads one uploaded file, which is a report or a zip of reports.
func (x *examination) readUpload(name string, content io.Reader) error {
	buffered := bufio.NewReader(content)
	if magic, _ := buffered.Peek(len(zipMagic)); string(magic) != zipMagic {
		return x.readReport(name, buffered)
	}
	folder, err := os.MkdirTemp(x.scanner.scratch, "run-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	limits := source.Limits{MaxBytes: x.request.Limits.UploadBytes, MaxFiles: x.request.Limits.Files}
	unpacked, err := source.Unpack(x.ctx, buffered, filepath.Join(folder, "reports"), nil, limits)
	if err != nil {
		return err
	}
	err = x.readUnpackedReports(name, unpacked)
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Code == fault.ReportUnknown {
		return refusal.Code.New("%s Every file in a zip of reports must be a report. To scan code, submit the zip as a source archive.", refusal.Detail)
	}
	return err
}

// readUnpackedReports reads every file of an archive as a report. One that is none fails the scan, so that nothing passes unread.
func (x *examination) readUnpackedReports(archiveName string, unpacked source.Snapshot) error {
	if len(unpacked.Files) > maxArchivedReports {
		return fault.TooManyFiles.New("An archive of reports may hold %d files, and this one has %d. To scan code, submit it as a source archive.",
			maxArchivedReports, len(unpacked.Files))
	}
	if skipped := unpacked.Unchecked(); len(skipped) > 0 {
		return fault.ArchiveInvalid.New("An archive of reports may hold only plain files. %s.", skipped[0])
	}
	for _, name := range unpacked.Files {
		if source.IsFinderFile(name) {
			continue
		}
		file, err := os.Open(filepath.Join(unpacked.Dir, name))
		if err != nil {
			return err
		}
		err = x.readReport(path.Join(archiveName, name), file)
		_ = file.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
