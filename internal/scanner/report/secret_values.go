package report

import "strings"

// These run for every secret of a report, where regular expressions took twice as long as all the rest of reading it.

const spaces = " \t\n\f\r"

// secretsInCode returns the values in code that is said to hold a secret: its string literals that
// are not keys and what it assigns, or else all of it.
func secretsInCode(code string) []string {
	values := stringLiterals(code)
	for start, lines := 0, 0; start < len(code) && lines < maxListed; {
		value, next := assignedValue(code, start)
		if start = next; value != "" {
			values, lines = append(values, value), lines+1
		}
	}
	if len(values) == 0 {
		return []string{code}
	}
	return values
}

func stringLiterals(code string) (values []string) {
	const quotes = "\"'`"
	// Where a literal was never closed, none that starts before there can be.
	var unclosedUntil [len(quotes)]int
	for i := 0; i < len(code) && len(values) < maxListed; i++ {
		if c := code[i]; c != '"' && c != '\'' && c != '`' {
			continue
		}
		kind := strings.IndexByte(quotes, code[i])
		if i < unclosedUntil[kind] {
			continue
		}
		end, raw := i+1, code[i] == '`'
		for ; end < len(code) && code[end] != code[i] && (raw || code[end] != '\n'); end++ {
			if !raw && code[end] == '\\' {
				end++
			}
		}
		if end >= len(code) || code[end] != code[i] {
			unclosedUntil[kind] = end
			continue
		}
		if end > i+1 && !followsKey(code[end+1:]) {
			values = append(values, code[i+1:end])
		}
		i = end
	}
	return values
}

// followsKey reports whether the text starts with `:`, `=>`, or `]` and an assignment.
func followsKey(text string) bool {
	text = strings.TrimLeft(text, spaces)
	if index, ok := strings.CutPrefix(text, "]"); ok {
		return strings.HasPrefix(strings.TrimPrefix(strings.TrimLeft(index, spaces), ":"), "=")
	}
	return strings.HasPrefix(text, ":") || strings.HasPrefix(text, "=>")
}

// assignedValue returns the unquoted value that ends a statement `name = value` on the line at start, and where the next line begins.
func assignedValue(code string, start int) (value string, next int) {
	line, _, _ := strings.Cut(code[start:], "\n")
	next = start + len(line) + 1
	at := start
	for at < next-1 && mayPrecedeOperator(code[at]) {
		at++
	}
	if at == next-1 {
		return "", next
	}
	name := strings.TrimRight(code[:at], spaces)
	if name == "" || !isWordByte(name[len(name)-1]) && !strings.ContainsAny(name[len(name)-1:], `"'`) {
		return "", next
	}
	for _, operator := range [...]string{":=", "=>", "=", ": ", ":\t", ":\n", ":\r"} {
		if rest, ok := strings.CutPrefix(code[at:], operator); ok {
			value, _, _ = strings.Cut(strings.TrimLeft(rest, spaces), "\n")
			value = strings.TrimRight(value, spaces+";,")
			if value == "" || strings.ContainsAny(value, spaces+`;,"'`) || strings.ContainsAny(value[:1], "=`") {
				return "", next
			}
			break
		}
	}
	return value, next
}

func mayPrecedeOperator(c byte) bool {
	return isWordByte(c) || c == ' ' || c == '\t' || strings.IndexByte(spaces+`.$"'-`, c) >= 0
}

func isWordByte(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}
