// Package report reads the reports of security scanners as a stream of findings.
package report

import (
	"context"
	"io"
	"slices"
	"strings"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
)

// Options say how to read one report. A limit of zero is no limit.
type Options struct {
	// Format is one of Formats, or empty to tell it by content.
	Format string
	// AllowEmpty accepts a run that examined no file, and takes a file with no content for a clean run of the named format's tool.
	AllowEmpty bool
	// Root is the submitter's name for the project's root, which is cut from absolute paths.
	Root string
	// MaxBytes bounds the unpacked report.
	MaxBytes int64
	// MaxSBOMBytes bounds an SBOM.
	MaxSBOMBytes int64
	// TempDir is a private folder for unlinked files that hold what cannot be read yet.
	TempDir string
}

// Outcome is what a report says besides its findings.
type Outcome struct {
	// Coverage has one entry for each tool. Its Findings are left for the caller to count.
	Coverage []finding.Coverage
	// ToolNames are the names, as written, of tools that Vaglio does not know and makes a scanner's name for.
	ToolNames []string
	// SBOM is CycloneDX as UTF-8 JSON, not yet sanitised. An SBOM of another form has been converted.
	SBOM []byte
	// Bytes is the size of the report once unpacked.
	Bytes int64
	// NoFiles says that a run is partial only because it examined no file.
	NoFiles bool
}

// format is one kind of report.
type format struct {
	name string
	// marks tell the format by content; see detect.
	marks []string
	// hints are marks that other formats share. They count once a file has ended without a mark.
	hints []string
	// blanks are the shapeless documents that the tool writes when it finds nothing.
	blanks []string
	// manyTools marks a format whose name is not that of a tool, so that an empty file is evidence of none.
	manyTools bool
	read      func(*document) error
}

var formats = []format{
	sarifFormat,
	trivyFormat,
	grypeFormat,
	semgrepFormat,
	gitleaksFormat,
	truffleHogFormat,
	bearerFormat,
	osvScannerFormat,
	banditFormat,
	gosecFormat,
	cycloneDXFormat,
	spdxFormat,
	gitLabFormat,
	snykFormat,
	npmAuditFormat,
	dependencyCheckFormat,
	zapFormat,
	checkovFormat,
	govulncheckFormat,
}

// Formats lists the names of the formats.
func Formats() []string {
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = f.name
	}
	return names
}

// reading is the state of one call of Read.
type reading struct {
	Options
	ctx     context.Context
	sink    finding.Sink
	input   *input
	spill   spill
	roots   roots
	outcome Outcome
	// kept estimates the bytes in tables that findings refer to.
	kept int
	// described holds the rules whose text the sink has.
	described, secretRules memo[bool]
	// hosts holds the stable form of each host that a web scan named.
	hosts memo[string]
}

// Read sends the findings and rules of one report to sink. After an error, what was sent must be
// discarded. Errors of r, sink and ctx are returned as they are; faults in the report are *fault.Error.
func Read(ctx context.Context, r io.Reader, options Options, sink finding.Sink) (Outcome, error) {
	if options.Format != "" && !slices.Contains(Formats(), options.Format) {
		return Outcome{}, fault.InvalidRequest.New("%.40q is not a report format. The formats are %s.",
			options.Format, strings.Join(Formats(), ", "))
	}
	in, err := openInput(ctx, r, options.MaxBytes)
	if err != nil {
		return Outcome{}, err
	}
	s := &reading{
		Options: options, ctx: ctx, sink: sink, input: in,
		spill: spill{dir: options.TempDir}, roots: newRoots(options.Root),
	}
	defer s.spill.close()
	if err := s.read(); err != nil {
		return Outcome{}, err
	}
	s.outcome.Coverage, s.outcome.Bytes = MergeCoverage(s.outcome.Coverage), in.unpackedBytes
	return s.outcome, nil
}

func (s *reading) read() error {
	found, err := s.detect()
	if err != nil {
		return err
	}
	if s.Format, err = s.choose(found); err != nil {
		return err
	}
	f := formats[slices.Index(Formats(), s.Format)]
	if found.empty || slices.Contains(f.blanks, found.blank) {
		s.cover(finding.Coverage{Scanner: f.name})
		return nil
	}
	if found.isXML {
		return s.readCycloneDXXML()
	}
	d := s.open(io.MultiReader(io.NewSectionReader(&s.spill, 0, s.spill.size()), s.input), position{line: 1})
	if err := f.read(d); err != nil {
		return err
	}
	return d.end()
}

// choose settles the format from what the submitter named and what the content shows.
func (s *reading) choose(found detection) (string, error) {
	named := slices.Index(Formats(), s.Format)
	switch {
	case found.empty && named >= 0 && formats[named].manyTools:
		return "", fault.ReportEmpty.New("The report is empty, and a %s report never is. Check that the tool ran.", s.Format)
	case found.empty && (named < 0 || !s.AllowEmpty):
		return "", fault.ReportEmpty.New("The report is empty, which is what a crashed tool leaves. " +
			"If the tool writes nothing when it finds nothing, name the format and set allow_empty.")
	case found.foreign != nil:
		return "", found.foreign.refusal()
	case named >= 0 && found.format != "" && found.format != s.Format:
		return "", fault.ReportInvalid.New("The format was given as %s, but the content is %s.", s.Format, found.format)
	case named >= 0:
		return s.Format, nil
	case found.blank != "":
		return "", fault.ReportUnknown.New("The file holds only %s at line 1, which does not say what tool wrote it. "+
			"Name the format of this file, as in `vaglio import gitleaks:FILE`.", found.blank)
	case found.format == "" && found.hinted != "":
		return found.hinted, nil
	case found.format == "":
		return "", fault.ReportUnknown.New("The file is JSON, but from line 1 to its end it has too few keys of any known report. "+
			"If it is one, name its format: %s.",
			strings.Join(Formats(), ", "))
	}
	return found.format, nil
}

// maxKept bounds the rules, files and packages that a report lists for its findings to refer to.
const maxKept = 128 << 20

// What one row of such a table costs besides its text, with room for the table to grow.
const (
	smallRow = 128
	ruleRow  = 400
	largeRow = 2048
)

// keep accounts for one row of such a table.
func (s *reading) keep(size int) error {
	if s.kept += size; s.kept > maxKept {
		return fault.UploadTooLarge.New("The report's lists of tools, rules, files or packages take more than %d MiB, which is a fixed limit. Split the report.", maxKept>>20)
	}
	return nil
}
