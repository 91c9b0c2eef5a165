package publish

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/identity"
	"vaglio/internal/model/pipe"
	"vaglio/internal/model/safetext"
	"vaglio/internal/redact"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/scanner/sbom"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/history"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// pieceBytes of rows go to PostgreSQL at a time.
const pieceBytes = 256 << 10

// insertion is a result on its way into the database.
type insertion struct {
	subject  sbom.Subject
	scanID   int64
	scanner  *protocol.Client
	stream   *stream
	coverage []finding.Coverage
	earlier  *history.Predecessors
	redactor *redact.Redactor
	index    *facet.Index
	// renamed holds rules whose names the second redaction changed, which may have made two of them one.
	renamed map[[2]string]bool
	// rulesDigest covers the rules as they are stored, so that a stricter redaction does not share what an older one let through.
	rulesDigest hash.Hash
	metadata    metadataCache
	// layout and entries grow by one finding at a time, like the index.
	layout  evidence.Layout
	entries []identity.Entry
	encoded []byte
	// watched says that the scan is of the default branch or a release.
	watched bool
	threats *advisory.Threats
	// exploited holds the matcher's rules that are known to be exploited.
	exploited map[string]bool
}

func newInsertion(ctx context.Context, known *history.Reader, scan db.Scan, sealed sealedResult, limits protocol.Limits, threats *advisory.Threats) (e *insertion, err error) {
	e = &insertion{
		subject: sbom.Subject{Project: known.Project.Name, Commit: scan.Commit, Release: scan.Release},
		scanID:  scan.ID, scanner: sealed.scanner, stream: newStream(sealed.id, sealed.offer, limits),
		redactor: redact.New(nil), index: facet.NewIndex(), renamed: map[[2]string]bool{}, rulesDigest: sha256.New(),
		metadata: metadataCache{json: map[string]string{}},
		entries:  make([]identity.Entry, 0, sealed.offer.Manifest.Findings),
		watched:  scan.Branch == known.Project.DefaultBranch || scan.Release != "", threats: threats, exploited: map[string]bool{},
	}
	e.coverage = e.cleanCoverage(sealed.offer.Manifest.Coverage)
	scan.Coverage = e.coverage
	e.earlier, err = known.Predecessors(ctx, scan)
	return e, err
}

// cleanCoverage redacts the coverage again, like the findings.
func (e *insertion) cleanCoverage(coverage []finding.Coverage) []finding.Coverage {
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
	return coverage
}

// copyPages inserts the rules and then the findings.
func (e *insertion) copyPages(ctx context.Context, tx *db.Queries, checked func(findings int)) error {
	manifest := &e.stream.manifest
	if e.hasPageBefore(manifest.Rules) {
		if err := e.copyRules(ctx, tx); err != nil {
			return err
		}
	}
	if !e.hasPageBefore(manifest.Rules + manifest.Findings) {
		return nil
	}
	return copyProduced(ctx, tx, db.CopyFindings, func(ctx context.Context, send func([]byte) error) error {
		return e.produceFindings(ctx, send, checked)
	})
}

func (e *insertion) hasPageBefore(record int) bool {
	return e.stream.cursor != "" && e.stream.records < record
}

// copyRules stores the rules, unless a predecessor has the same. Only those that fit one page are held back to compare.
func (e *insertion) copyRules(ctx context.Context, tx *db.Queries) error {
	rows, err := e.nextRules(ctx)
	if err != nil {
		return err
	}
	if e.stream.records == e.stream.manifest.Rules {
		list := db.ScanListCreateParams{ScanID: e.scanID, Kind: "rules", Digest: hex.EncodeToString(e.rulesDigest.Sum(nil)), StoredUnder: e.scanID}
		same, err := e.earlier.SameLists(ctx, list.Kind, list.Digest)
		if err != nil {
			return err
		}
		if len(same) > 0 {
			list.StoredUnder = same[0].StoredUnder
		}
		if err := tx.ScanListCreate(ctx, list); err != nil || len(same) > 0 {
			return err
		}
	}
	return copyProduced(ctx, tx, db.CopyRules, func(ctx context.Context, send func([]byte) error) error {
		err := send(rows)
		for err == nil && e.hasPageBefore(e.stream.manifest.Rules) {
			if rows, err = e.nextRules(ctx); err == nil {
				err = send(rows)
			}
		}
		return err
	})
}

// copyProduced inserts rows while more are being made.
func copyProduced(ctx context.Context, tx *db.Queries, statement string, produce func(ctx context.Context, send func([]byte) error) error) error {
	rows := pipe.Produce(ctx, produce)
	err := tx.Copy(ctx, statement, rows)
	return cmp.Or(rows.Close(), err)
}

// nextRules returns the rules of the next page: checked, redacted and ready for COPY.
func (e *insertion) nextRules(ctx context.Context) (rows []byte, err error) {
	err = e.checkNextPage(ctx, func(rule finding.Rule) {
		if row, ok := e.ruleRow(rule); ok {
			rows = row.AppendRow(rows)
			fmt.Fprintf(e.rulesDigest, "%q %q %q %q\n", row.Scanner, row.Rule, row.Title, row.Help)
		}
	}, nil)
	return rows, err
}

// produceFindings sends the rows of all remaining pages. One goroutine checks them while another redacts those before.
func (e *insertion) produceFindings(ctx context.Context, send func([]byte) error, checked func(findings int)) (err error) {
	var rows []byte
	storing := pipe.Relay[finding.Finding]{Use: func(f *finding.Finding) error {
		id, isNewRow := e.add(f)
		if !isNewRow {
			return nil
		}
		row, err := e.findingRow(id, f)
		if rows = row.AppendRow(rows); err != nil || len(rows) < pieceBytes {
			return err
		}
		full := rows
		rows = make([]byte, 0, cap(full))
		return send(full)
	}}
	manifest := &e.stream.manifest
	for err == nil && e.hasPageBefore(manifest.Rules+manifest.Findings) {
		err = e.checkNextPage(ctx, nil, func(f *finding.Finding) error { return storing.Pass(f, len(e.stream.encoded)) })
		checked(e.stream.records - manifest.Rules)
	}
	if err := cmp.Or(storing.Finish(), err); err != nil {
		return err
	}
	return send(rows)
}

func (e *insertion) checkNextPage(ctx context.Context, useRule func(finding.Rule), useFinding func(*finding.Finding) error) error {
	header, content, err := e.scanner.Page(ctx, e.stream.id, e.stream.cursor, e.stream.limits.PageBytes)
	if err != nil {
		return lostRun(err)
	}
	return e.stream.checkPage(header, content, useRule, useFinding)
}

func (e *insertion) ruleRow(rule finding.Rule) (db.Rule, bool) {
	rule.EachText(e.redactor.Text)
	rule.Fit()
	name := [2]string{rule.Scanner, rule.ID}
	taken := e.renamed[name]
	if strings.Contains(rule.Scanner+rule.ID, redact.Mark) {
		e.renamed[name] = true
	}
	return db.Rule{ScanID: e.scanID, Scanner: rule.Scanner, Rule: rule.ID, Title: rule.Title, Help: rule.Help}, !taken
}

// add redacts the next finding again and gives it a row: an earlier scan's if that has the very same finding, and else a new one.
func (e *insertion) add(f *finding.Finding) (row int64, isNew bool) {
	changed := false
	f.EachText(func(text string) string {
		redacted := e.redactor.Text(text)
		changed = changed || redacted != text
		return redacted
	})
	// Only the worker knows the catalogue, whoever reported the finding.
	if f.Metadata.Exploited = e.threats.Of(f.Rule, f.Metadata.Advisories).Exploited; f.Metadata.Exploited && f.Scanner == osv.Scanner {
		e.exploited[f.Rule] = true
	}
	if changed {
		// The mark may be longer than the secret that it replaced.
		f.AppendFitted(nil, e.stream.limits.FindingBytes)
	}
	e.encoded = f.Append(e.encoded[:0])
	entry := identity.NewEntry(f, e.index.Size, e.encoded)
	row, shared := e.earlier.SharedRow(entry)
	if !shared {
		row = finding.ID(e.scanID, entry.Ordinal)
	}
	e.entries = append(e.entries, entry)
	e.layout.Add(row)
	e.index.Add(f)
	return row, !shared
}

func (e *insertion) findingRow(id int64, f *finding.Finding) (db.Finding, error) {
	metadata, err := e.metadata.encode(&f.Metadata)
	return db.Finding{
		ID: id, ScanID: e.scanID, Fingerprint: f.Fingerprint, Line: f.Line, StartColumn: f.Column, EndLine: f.EndLine, SnippetLine: f.SnippetLine,
		Twins: f.Twins, SuppressedInSource: f.SuppressedInSource, Severity: string(f.Severity), Category: string(f.Category),
		Scanner: f.Scanner, Rule: f.Rule, Path: f.Path, Message: f.Message, Snippet: f.Snippet, Metadata: metadata,
	}, err
}

// describeScan recognises the findings, stores the facets, summary and coverage, and sets the collection revision to 1.
func (e *insertion) describeScan(ctx context.Context, tx *db.Queries) error {
	if err := e.earlier.Recognise(ctx, &evidence.Scan{View: facet.Published(e.index), ID: e.scanID, Layout: e.layout}, e.entries); err != nil {
		return err
	}
	comparison, err := e.earlier.Compare(ctx, e.entries)
	if err != nil {
		return err
	}
	known, err := e.earlier.KnownPackages(ctx, facet.Published(e.index), comparison.New)
	if err != nil {
		return err
	}
	comparison.New.AndNot(known)
	e.index.Mark(facet.New, comparison.New)
	e.index.Mark(facet.Regression, comparison.Regressions)
	facets, err := e.index.Encode()
	if err != nil {
		return err
	}
	return tx.ScanPublish(ctx, db.ScanPublishParams{
		ID: e.scanID, Facets: facets, Layout: e.layout.Encode(), Summary: facet.Published(e.index).Summary(), Coverage: e.coverage,
		Baselines: e.earlier.Baselines, BaselineScans: e.earlier.BaselineScans, BaselineBranch: e.earlier.Project.DefaultBranch,
		Fixed: int32(comparison.Fixed), FixedFindings: comparison.FixedIDs,
	})
}
