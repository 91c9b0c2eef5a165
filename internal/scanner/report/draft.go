package report

import (
	"slices"
	"strings"
	"unicode"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/rating"
	"vaglio/internal/redact"
)

// unnamedRule is the rule of a finding that names none.
const unnamedRule = "unnamed"

// emit sends a draft on, with the message and positions that every finding must have.
func (s *reading) emit(draft *finding.Draft) error {
	draft.Message = firstText(draft.Message, draft.Rule)
	if draft.EndLine < draft.Line || draft.Line == 0 {
		draft.EndLine = 0
	}
	if draft.Snippet == "" {
		draft.SnippetLine = 0
	} else if draft.SnippetLine == 0 {
		draft.SnippetLine = draft.Line
	}
	if draft.Content == "" && isBlank(draft.Snippet) {
		draft.Content = withoutPositions(draft.Message)
	}
	return s.sink.Finding(draft)
}

// emitWithRule sends a draft on after the text of its rule, for formats that repeat that in every entry.
func (s *reading) emitWithRule(draft *finding.Draft, title string, help ...string) error {
	if !s.described[draft.Rule] {
		s.described.remember(draft.Rule, true)
		rule := finding.Rule{Scanner: draft.Scanner, ID: draft.Rule, Title: firstText(title, draft.Rule), Help: joinTexts("\n\n", help...)}
		if err := s.sink.Rule(rule); err != nil {
			return err
		}
	}
	return s.emit(draft)
}

// memo saves repeating work for each finding of a rule. It forgets rather than grow without bound.
type memo[V any] map[string]V

func (m *memo[V]) remember(rule string, value V) {
	if *m == nil || len(*m) >= 20_000 {
		*m = memo[V]{}
	}
	if len(rule) <= 512 {
		(*m)[rule] = value
	}
}

func isBlank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsSpace(r) && !unicode.IsControl(r) })
}

// firstText returns the first text that is not blank.
func firstText(texts ...string) string {
	for _, text := range texts {
		if !isBlank(text) {
			return text
		}
	}
	return ""
}

// joinTexts joins the texts that are not blank, each once.
func joinTexts(separator string, texts ...string) string {
	kept := make([]string, 0, 4)
	for _, text := range texts {
		if text = strings.TrimSpace(text); text != "" && !slices.Contains(kept, text) {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, separator)
}

// firstSentence returns the start of a text, to serve as a title. It cuts only between sentences or lines.
func firstSentence(text string) string {
	line, _, more := strings.Cut(strings.TrimSpace(text), "\n")
	if more && !strings.Contains(line, " ") { // Only the lines after it can show it to be part of a key.
		line, _, _ = strings.Cut(strings.TrimSpace(withoutSecrets(text)), "\n")
	}
	line, _, _ = strings.Cut(line, ". ")
	return strings.TrimSpace(line)
}

// withoutSecrets is for text that is about to be cut or respelled, after which redaction would not recognise them.
func withoutSecrets(text string) string { return redact.New(nil).Text(text) }

// withoutPositions drops line numbers, as in "line 12" and "main.c:12:3", so that a message stays the same when code moves.
func withoutPositions(message string) string {
	var out []byte
	copied := 0
	for i := 1; i < len(message); i++ {
		if !isDigit(message[i]) || isDigit(message[i-1]) || !leadsToPosition(message[max(0, i-16):i]) {
			continue
		}
		out = append(out, message[copied:i]...)
		copied = len(message) - len(strings.TrimLeft(message[i:], "0123456789:,- "))
		i = copied
	}
	if copied == 0 {
		return message
	}
	return string(out) + message[copied:]
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func leadsToPosition(text string) bool {
	stem := strings.TrimRight(text, " :#=(")
	before := strings.TrimRightFunc(stem, unicode.IsLetter)
	switch strings.ToLower(stem[len(before):]) {
	case "line", "lines", "col", "column", "columns", "offset":
		return true
	case "":
		return false
	}
	return strings.HasSuffix(before, ".") && (text[len(stem):] == ":" || text[len(stem):] == "(")
}

// severityOfLabel reads the words that tools use for a severity.
func severityOfLabel(label string) finding.Severity { return rating.OfLabel(label).Severity }

// addCWE appends the weakness that a text such as "79", "CWE-79: Title" or "external/cwe/cwe-079" names.
func addCWE(list []int, text string) []int {
	text = strings.ToLower(text)
	if _, after, ok := strings.Cut(strings.TrimPrefix(text, "external/cwe/"), "cwe"); ok {
		text = strings.TrimLeft(after, "-_: ")
	}
	if id := int(parseOrdinal(text)); id > 0 && !slices.Contains(list, id) {
		return append(list, id)
	}
	return list
}

func cwes(texts ...word) (list []int) {
	for _, text := range texts {
		list = addCWE(list, string(text))
	}
	return list
}
