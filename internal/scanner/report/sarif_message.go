package report

import (
	"strconv"
	"strings"
)

type sarifMessage struct {
	Text      string    `json:"text"`
	Markdown  string    `json:"markdown"`
	ID        string    `json:"id"`
	Arguments few[word] `json:"arguments"`
}

// text looks a message up and fills in its arguments.
func (r *sarifRun) text(m *sarifMessage, rule *sarifRule, component *sarifComponent) string {
	if text := firstText(m.Text, m.Markdown); text != "" || m.ID == "" {
		if len(m.Arguments) == 0 {
			return text // Few tools double their braces, and code such as ${{ x }} must survive.
		}
		return fillMessage(text, m.Arguments)
	}
	for _, messages := range [...]map[string]sarifText{rule.messages, component.messages, r.driver.messages} {
		if template, ok := messages[m.ID]; ok {
			return fillMessage(firstText(template.Text, template.Markdown), m.Arguments)
		}
	}
	parts := []string{rule.title}
	for _, argument := range m.Arguments {
		parts = append(parts, string(argument))
	}
	return joinTexts(": ", parts...)
}

// fillMessage replaces {0} and the like once, and doubled braces with single ones.
func fillMessage(template string, arguments []word) string {
	const enough = 1 << 20 // One argument used many times must not multiply the report.
	var out strings.Builder
	for i := 0; i < len(template) && out.Len() < enough; i++ {
		c := template[i]
		if (c == '{' || c == '}') && i+1 < len(template) && template[i+1] == c {
			i++
		} else if c == '{' {
			digits, _, closed := strings.Cut(template[i+1:min(i+6, len(template))], "}")
			if n, err := strconv.Atoi(digits); closed && err == nil && n >= 0 && n < len(arguments) {
				out.WriteString(string(arguments[n]))
				i += len(digits) + 1
				continue
			}
		}
		out.WriteByte(c)
	}
	return out.String()
}
