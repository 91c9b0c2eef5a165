package scanner

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/scanner/report"
	"vaglio/internal/scanner/source"
)

const (
	zipMagic = "PK\x03\x04"
	// maxArchivedReports bounds the reports in one archive.
	maxArchivedReports = 1000
)

// readUpload reads one uploaded file, which is a report or a zip of reports.
func (x *examination) readUpload(name string, content io.Reader) error {
	x.uploads++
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

func (x *examination) readReport(name string, content io.Reader) error {
	options, limits := x.request.Options, x.request.Limits
	if options.Format == protocol.SourceFormat {
		options.Format = "" // The source turned out to be an archive of reports.
	} else if x.uploads <= len(options.FileFormats) {
		options.Format = cmp.Or(options.FileFormats[x.uploads-1], options.Format)
	}
	outcome, err := report.Read(x.ctx, content, report.Options{
		Format: options.Format, AllowEmpty: options.AllowEmpty, Root: options.Root,
		MaxBytes: limits.UploadBytes, MaxSBOMBytes: limits.SBOMBytes, TempDir: x.scanner.scratch,
	}, reportSink{x.sink, &x.listed})
	if refusal, ok := errors.AsType[*fault.Error](err); ok && name != "" {
		return refusal.Code.New("%s: %s", name, refusal.Detail)
	} else if err != nil {
		return err
	}
	if x.reportBytes += outcome.Bytes; x.reportBytes > limits.UploadBytes {
		return fault.UploadTooLarge.New("The reports together unpack to more than %d bytes, the limit set by --max-upload.", limits.UploadBytes)
	}
	x.found.coverage = report.MergeCoverage(append(x.found.coverage, outcome.Coverage...))
	x.toolNames = append(x.toolNames, outcome.ToolNames...)
	if outcome.SBOM == nil {
		return nil
	}
	x.rawSBOMs, x.found.provenance.Uploaded = append(x.rawSBOMs, outcome.SBOM), true
	x.sbomTargets = append(x.sbomTargets, outcome.Coverage[0].Target)
	total := 0
	for _, raw := range x.rawSBOMs {
		total += len(raw)
	}
	if int64(total) > limits.SBOMBytes {
		return fault.SBOMTooLarge.New("The SBOMs together have more than the %d bytes that --max-sbom allows.", limits.SBOMBytes)
	}
	return nil
}
