package export

import (
	"bufio"
	"context"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"vaglio/internal/model/apitype"
	"vaglio/internal/store/evidence"
)

// The byte order mark is how Excel knows UTF-8.
const csvHeader = "\ufeffid,severity,state,category,scanner,rule,path,line,column,message,snippet,package,version,fixed_version," +
	"advisories,cwe,new,suppressed_in_source,reason,decided_by,decided_at,expires_at,fingerprint\r\n"

func writeCSV(ctx context.Context, w *bufio.Writer, from source) error {
	if _, err := w.WriteString(csvHeader); err != nil {
		return err
	}
	var row []byte
	return from.each(ctx, func(f *apitype.Finding) error {
		row = appendRow(row[:0], f)
		_, err := w.Write(row)
		return err
	})
}

func appendRow(row []byte, f *apitype.Finding) []byte {
	var reason, by, at, expires string
	if d := f.Decision; d != nil {
		// After a withdrawal the finding is undecided, so nobody is named.
		if reason = d.Reason; d.Kind != evidence.KindWithdrawal {
			name, decidedAt := d.Decider()
			by, at = name, timestamp(decidedAt)
		}
		if d.ExpiresAt != nil {
			expires = timestamp(*d.ExpiresAt)
		}
	}
	row = strconv.AppendInt(row, f.ID, 10)
	for _, cell := range [...]string{
		string(f.Severity), string(f.State), string(f.Category), f.Scanner, f.Rule, f.Path, position(f.Line), position(f.Column), f.Message, f.Snippet,
		f.Metadata.Package, f.Metadata.Version, f.Metadata.FixedVersion, strings.Join(f.Metadata.Advisories, " "), strings.Join(weaknesses(f), " "),
		strconv.FormatBool(f.New), strconv.FormatBool(f.SuppressedInSource), reason, by, at, expires, f.Fingerprint,
	} {
		row = appendCell(append(row, ','), cell)
	}
	return append(row, "\r\n"...)
}

func position(n int32) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(int(n))
}

func weaknesses(f *apitype.Finding) []string {
	names := make([]string, len(f.Metadata.CWE))
	for i, number := range f.Metadata.CWE {
		names[i] = "CWE-" + strconv.Itoa(number)
	}
	return names
}

// appendCell puts an apostrophe wherever a spreadsheet could begin a formula. That is not only at the
// cell's start: one that splits on semicolons or tabs, as in much of Europe, does not see these quotes.
func appendCell(row []byte, text string) []byte {
	if text == "" {
		return row
	}
	row = append(row, '"')
	for mayBegin := true; ; {
		if mayBegin && startsFormula(text) {
			row = append(row, '\'')
		}
		at := strings.IndexAny(text, "\";\t\r\n")
		if at < 0 {
			return append(append(row, text...), '"')
		}
		row = append(row, text[:at+1]...)
		if mayBegin = text[at] != '"'; !mayBegin {
			row = append(row, '"')
		}
		text = text[at+1:]
	}
}

func startsFormula(text string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, func(c rune) bool {
		return c == '"' || unicode.IsSpace(c) && !strings.ContainsRune("\t\r\n", c) // Those begin a cell of their own.
	}))
	return first == '=' || first == '+' || first == '-' || first == '@' || first > unicode.MaxASCII && strings.ContainsRune("＝＋－＠", first)
}
