// Package export streams a scan's findings in the formats that other tools read.
package export

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/service/scan"
)

const bufferSize = 256 << 10

// JSONOptions make JSON that is safe inside HTML and that no stray byte can fail.
var JSONOptions = json.JoinOptions(jsontext.EscapeForHTML(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

type format struct {
	name, extension, contentType string
	write                        func(context.Context, *bufio.Writer, source) error
}

var formats = []format{
	{"jsonl", ".jsonl", apitype.JSONL, writeJSONL},
	{"csv", ".csv", "text/csv; charset=utf-8", writeCSV},
	{"sarif", ".sarif", apitype.SARIF, writeSARIF},
	{"vex", ".vex.cdx.json", apitype.CycloneDX, writeVEX},
	{"openvex", ".openvex.json", "application/json", writeOpenVEX},
}

// ContentTypes lists the media types of the formats.
func ContentTypes() []string {
	types := make([]string, len(formats))
	for i, f := range formats {
		types[i], _, _ = strings.Cut(f.contentType, ";")
	}
	return types
}

// source is what is exported.
type source struct {
	scan     apitype.Scan
	findings review.Stream
	// openSBOM returns the scan's SBOM, if it has one.
	openSBOM func(context.Context) (*os.File, error)
}

// complete reports whether the scan covered everything, so that a missing finding was really not found.
func (s source) complete() bool { return s.scan.Status == scanstatus.Completed }

func (s source) each(ctx context.Context, use func(*apitype.Finding) error) error {
	return s.findings.Each(ctx, func(batch []apitype.Finding) error {
		for i := range batch {
			if err := use(&batch[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// File is an export that has been permitted and not yet read.
type File struct {
	// Name ends in the scan's status unless that is completed.
	Name, ContentType string
	ScanStatus        string
	// Revision is the collection revision that all of it is read at.
	Revision int64

	format format
	source source
}

// Open checks the request. It refuses a scan without published findings, whose export would look clean.
func Open(ctx context.Context, scans *scan.Service, reviews *review.Service, actor auth.Actor, scanID int64, formatName string, filter review.Filter) (File, error) {
	at := slices.IndexFunc(formats, func(f format) bool { return f.name == formatName })
	if at < 0 {
		return File{}, fault.InvalidRequest.New("%.40q is not an export's format; use jsonl, csv, sarif, vex or openvex.", formatName)
	}
	exported, err := scans.Get(ctx, actor, scanID)
	if err != nil {
		return File{}, err
	}
	if exported.PublishedAt == nil {
		return File{}, fault.NotPublished.New("Scan %d has published no findings; its status is %s.", scanID, exported.Status)
	}
	findings, err := reviews.Stream(ctx, actor, scanID, filter)
	if err != nil {
		return File{}, err
	}
	file := File{
		Name: fmt.Sprintf("%s-scan-%d", exported.Project, scanID), ContentType: formats[at].contentType,
		ScanStatus: string(exported.Status), Revision: findings.Revision, format: formats[at],
		source: source{exported, findings, func(ctx context.Context) (*os.File, error) { return scans.SBOM(ctx, actor, scanID) }},
	}
	if !file.source.complete() {
		file.Name += "-" + string(exported.Status)
	}
	file.Name += file.format.extension
	return file, nil
}

// Write streams the export. After an error, what was written must not be delivered as if it were whole.
func (f File) Write(ctx context.Context, w io.Writer) error {
	buffered := bufio.NewWriterSize(w, bufferSize)
	if err := f.format.write(ctx, buffered, f.source); err != nil {
		return err
	}
	return buffered.Flush()
}

func writeJSONL(ctx context.Context, w *bufio.Writer, from source) error {
	encoder := jsontext.NewEncoder(w, JSONOptions)
	return from.each(ctx, func(f *apitype.Finding) error { return json.MarshalEncode(encoder, f) })
}
