package publish

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/pipe"
	"vaglio/internal/model/safetext"
	"vaglio/internal/redact"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/scanner/sbom"
	"vaglio/internal/store/blob"
	"vaglio/internal/store/db"
)

// evidence is a result on its way into the database.
type evidence struct {
	scanID   int64
	scanner  *protocol.Client
	stream   *stream
	history  history
	redactor *redact.Redactor
	index    *facet.Index
	// renamed holds rules whose names the second redaction changed, which may have made two of them one.
	renamed  map[[2]string]bool
	metadata metadataCache
}

func newEvidence(scanID int64, sealed sealedResult, history history, limits protocol.Limits) *evidence {
	return &evidence{
		scanID: scanID, scanner: sealed.scanner, stream: newStream(sealed.id, sealed.offer, limits), history: history,
		redactor: redact.New(nil), index: facet.NewIndex(), renamed: map[[2]string]bool{}, metadata: metadataCache{json: map[string]string{}},
	}
}

// copyPages inserts the rules and then the findings. Pages are checked while PostgreSQL takes in the ones before.
func (e *evidence) copyPages(ctx context.Context, tx *db.Queries, checked func(findings int)) error {
	for _, table := range []struct {
		statement string
		end       int
	}{{db.CopyRules, e.stream.manifest.Rules}, {db.CopyFindings, e.stream.manifest.Rules + e.stream.manifest.Findings}} {
		more := func() bool { return e.stream.cursor != "" && e.stream.records < table.end }
		if !more() {
			continue
		}
		rows := pipe.Produce(ctx, func(ctx context.Context, send func([]byte) error) error {
			for more() {
				page, err := e.nextPage(ctx)
				if err == nil {
					err = send(page)
				}
				if err != nil {
					return err
				}
				checked(int(e.index.Size))
			}
			return nil
		})
		err := tx.Copy(ctx, table.statement, rows)
		if err := cmp.Or(rows.Close(), err); err != nil {
			return err
		}
	}
	return nil
}

// nextPage returns the rules or the findings of the next page: checked, redacted and ready for COPY.
func (e *evidence) nextPage(ctx context.Context) ([]byte, error) {
	header, content, err := e.scanner.Page(ctx, e.stream.id, e.stream.cursor, e.stream.limits.PageBytes)
	if err != nil {
		return nil, lostRun(err)
	}
	rows := make([]byte, 0, len(content)*4/3)
	err = e.stream.checkPage(header, content, func(rule finding.Rule) {
		if row, ok := e.ruleRow(rule); ok {
			rows = row.AppendRow(rows)
		}
	}, func(f *finding.Finding) error {
		row, err := e.findingRow(f)
		rows = row.AppendRow(rows)
		return err
	})
	return rows, err
}

func (e *evidence) ruleRow(rule finding.Rule) (db.Rule, bool) {
	rule.EachText(e.redactor.Text)
	rule.Fit()
	name := [2]string{rule.Scanner, rule.ID}
	taken := e.renamed[name]
	if strings.Contains(rule.Scanner+rule.ID, redact.Mark) {
		e.renamed[name] = true
	}
	return db.Rule{ScanID: e.scanID, Scanner: rule.Scanner, Rule: rule.ID, Title: rule.Title, Help: rule.Help}, !taken
}

func (e *evidence) findingRow(f *finding.Finding) (db.Finding, error) {
	// The history knows scanners by the names that they had before this redaction.
	marks := e.history.marks(f)
	changed := false
	f.EachText(func(text string) string {
		redacted := e.redactor.Text(text)
		changed = changed || redacted != text
		return redacted
	})
	if changed {
		// The mark may be longer than the secret that it replaced.
		f.AppendFitted(nil, e.stream.limits.FindingBytes)
	}
	id := finding.ID(e.scanID, e.index.Size)
	e.index.Add(f, marks...)
	metadata, err := e.metadata.encode(&f.Metadata)
	return db.Finding{
		ID: id, ScanID: e.scanID, Fingerprint: f.Fingerprint, Line: f.Line, StartColumn: f.Column, EndLine: f.EndLine, SnippetLine: f.SnippetLine,
		Twins: f.Twins, SuppressedInSource: f.SuppressedInSource, Severity: string(f.Severity), Category: string(f.Category),
		Scanner: f.Scanner, Rule: f.Rule, Path: f.Path, Message: f.Message, Snippet: f.Snippet, Metadata: metadata,
	}, err
}

// copyArtifacts admits what the manifest attests and nothing else.
func (e *evidence) copyArtifacts(ctx context.Context, tx *db.Queries) error {
	for _, artifact := range e.stream.manifest.Artifacts {
		content, err := e.scanner.SBOM(ctx, e.stream.id, artifact.Size)
		if err != nil {
			return lostRun(err)
		}
		if int64(len(content)) != artifact.Size || protocol.Digest(content) != artifact.Digest {
			return fault.ArtifactMismatch.New("The scanner's SBOM does not have the size and digest that its manifest attests.")
		}
		components, err := sbom.Verify(content, e.stream.limits.SBOMBytes)
		if err != nil {
			return err
		}
		for i := range components {
			components[i].Checked = artifact.Checked.Has(i)
		}
		if err := e.copyComponents(ctx, tx, components); err != nil {
			return err
		}
		row := db.ArtifactCreateParams{ScanID: e.scanID, Kind: artifact.Kind, Size: artifact.Size, Digest: artifact.Digest}
		if row.Provenance, err = json.Marshal(artifact.Provenance); err != nil {
			return err
		}
		if row.BlobID, err = blob.Store(ctx, tx, bytes.NewReader(content)); err != nil {
			return err
		}
		if err := tx.ArtifactCreate(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

func (e *evidence) copyComponents(ctx context.Context, tx *db.Queries, components []sbom.Component) error {
	slices.SortStableFunc(components, func(a, b sbom.Component) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Version, b.Version))
	})
	rows := make([]db.ComponentsCopyParams, len(components))
	for i, c := range components {
		rows[i] = db.ComponentsCopyParams{
			ScanID: e.scanID, Ordinal: int32(i), Name: c.Name, Version: c.Version, Purl: c.PURL, Type: c.Type,
			Licences: append([]string{}, c.Licences...), Paths: append([]string{}, c.Paths...), Checked: &c.Checked,
		}
	}
	e.index.Components = len(rows)
	_, err := tx.ComponentsCopy(ctx, rows)
	return err
}

// describeScan stores the facets, summary and coverage, and sets the collection revision to 1.
func (e *evidence) describeScan(ctx context.Context, tx *db.Queries, coverage []finding.Coverage) error {
	facets, err := e.index.Encode()
	if err != nil {
		return err
	}
	coverage = append([]finding.Coverage{}, coverage...)
	clean := func(text string) string { return safetext.Clean(e.redactor.Text(text)) }
	for i := range coverage {
		row := &coverage[i]
		row.EachText(clean)
		row.Format = clean(row.Format)
		for n, protection := range row.Isolation {
			row.Isolation[n] = clean(protection)
		}
	}
	return tx.ScanPublish(ctx, db.ScanPublishParams{
		ID: e.scanID, Facets: facets, Summary: facet.Published(e.index).Summary(), Coverage: coverage,
		Baselines: e.history.baselines, BaselineBranch: e.history.branch,
	})
}
