package external

import (
	"regexp"
	"slices"
	"strings"
)

// A tool points at one line, but a formatter can wrap a statement so that this line holds any part of it.
// The whole statement, read as tokens, stays the same. Only Python's are read.

const (
	// A longer statement is a table, in which a change says nothing about the other entries.
	maxStatementLines = 40
	maxStatementBytes = 4 << 10
)

// pythonToken matches a comment, a string, a word, a continued line or any other character but a space.
var pythonToken = regexp.MustCompile(`#[^\n]*|(?s:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*')|[\w\x{80}-\x{10ffff}]+|\\\n|[^ \t\f\r]`)

// statement is one logical line: a simple statement, or the head of a compound one.
type statement struct {
	firstLine, lastLine int32
	// text is without formatting. It is empty for a statement that is too long.
	text string
}

// pythonStatements splits a file into its statements.
func pythonStatements(code string) []statement {
	statements := []statement{}
	var tokens []string
	line, firstLine, depth := int32(1), int32(0), 0
	for rest := code + "\n"; ; {
		at := pythonToken.FindStringIndex(rest)
		if at == nil {
			return statements
		}
		token := rest[at[0]:at[1]]
		rest = rest[at[1]:]
		switch {
		case token == "\n" && depth == 0 && len(tokens) > 0:
			s := statement{firstLine: firstLine, lastLine: line}
			if text := withoutFormatting(tokens); line-firstLine < maxStatementLines && len(text) <= maxStatementBytes {
				s.text = text
			}
			statements, tokens = append(statements, s), tokens[:0]
		case token == "\n", token == "\\\n", token[0] == '#':
		default:
			if len(tokens) == 0 {
				firstLine = line
			}
			tokens, depth = append(tokens, token), max(0, depth+nesting(token))
		}
		line += int32(strings.Count(token, "\n")) //nolint:gosec // The file's size is bounded.
	}
}

func nesting(token string) int {
	switch token {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

// An expression between one of the first tokens and one of the second means the same with or without parentheses around it.
var (
	beforeExpression = []string{"=", ",", "return", "yield", "raise", "assert", "if", "elif", "while"}
	afterExpression  = []string{"", ",", ":"}
)

// withoutFormatting joins tokens, leaving out what a formatter chooses: the kind of quotes, a comma
// that ends a list, and the parentheses that only let an expression span several lines.
func withoutFormatting(tokens []string) string {
	at := func(i int) string {
		if i < 0 || i >= len(tokens) {
			return ""
		}
		return tokens[i]
	}
	kept := make([]string, 0, len(tokens))
	depth, opening, openingKept := 0, 0, 0
	for i, token := range tokens {
		depth += nesting(token)
		switch {
		case nesting(token) > 0 && depth == 1:
			opening, openingKept = i, len(kept)
		case token == ")" && depth == 0 && at(opening) == "(" && slices.Contains(beforeExpression, at(opening-1)) && slices.Contains(afterExpression, at(i+1)):
			kept, opening = slices.Delete(kept, openingKept, openingKept+1), -1
			continue
		case token == "," && nesting(at(i+1)) < 0:
			continue
		case len(token) > 1 && (token[0] == '"' || token[0] == '\''):
			token = `"` + escapedQuotes.Replace(stringBody(token)) + `"`
		}
		kept = append(kept, token)
	}
	return strings.Join(kept, "\x00")
}

var escapedQuotes = strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `\'`, `'`)

func stringBody(literal string) string {
	if triple := strings.Repeat(literal[:1], 3); len(literal) >= 6 && strings.HasPrefix(literal, triple) {
		return literal[3 : len(literal)-3]
	}
	return literal[1 : len(literal)-1]
}

// statementAround returns the text of the one statement that holds these lines, or "".
func statementAround(statements []statement, line, endLine int32) string {
	i, _ := slices.BinarySearchFunc(statements, line, func(s statement, line int32) int { return int(s.lastLine - line) })
	if i == len(statements) || statements[i].firstLine > line || statements[i].lastLine < endLine {
		return ""
	}
	return statements[i].text
}
