package db

// Rules and findings are encoded by hand in COPY's binary format. With pgx's CopyFrom, which looks up
// an encoder for every value, 100,000 findings take 6 to 9% longer from upload to verdict.
// A new column goes in three places: the statement, the count of columns and AppendRow.

// The statements for Copy, whose rows AppendRow makes.
const (
	CopyRules    = `COPY rules (scan_id, scanner, rule, title, help) FROM STDIN (FORMAT binary)`
	CopyFindings = `COPY findings (id, scan_id, fingerprint, line, start_column, end_line, snippet_line, twins, suppressed_in_source,
    severity, category, scanner, rule, path, message, snippet, metadata) FROM STDIN (FORMAT binary)`
)

const ruleColumns, findingColumns = 5, 17

// AppendRow adds the row in COPY's binary format.
func (r *Rule) AppendRow(b []byte) []byte {
	return appendTexts(appendBigints(order.AppendUint16(b, ruleColumns), r.ScanID), r.Scanner, r.Rule, r.Title, r.Help)
}

// AppendRow adds the row in COPY's binary format.
func (f *Finding) AppendRow(b []byte) []byte {
	b = appendBigints(order.AppendUint16(b, findingColumns), f.ID, f.ScanID)
	b = appendIntegers(appendBytes(b, f.Fingerprint[:]), f.Line, f.StartColumn, f.EndLine, f.SnippetLine, f.Twins)
	b = appendBooleans(b, f.SuppressedInSource)
	return appendTexts(b, f.Severity, f.Category, f.Scanner, f.Rule, f.Path, f.Message, f.Snippet, f.Metadata)
}
