package client

import (
	"fmt"
	"strings"

	"vaglio/internal/model/apitype"
)

// annotationsPerLevel is how many errors, and how many warnings, GitHub shows for one step.
const annotationsPerLevel = 10

var (
	escapeMessage  = strings.NewReplacer("%", "%25")
	escapeProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// Annotations are the workflow commands that make GitHub Actions mark new findings: errors if they block, and else warnings.
func (p Printout) Annotations() string {
	return p.request.annotations("error", p.request.newBlocking) + p.request.annotations("warning", p.request.newOthers)
}

func (r requestDetails) annotations(level string, findings []apitype.Finding) string {
	var text strings.Builder
	for i := range findings[:min(len(findings), annotationsPerLevel)] {
		f := &findings[i]
		text.WriteString("::" + level + " ")
		if f.Path != "" {
			fmt.Fprintf(&text, "file=%s,line=%d,", escapeProperty.Replace(Line(r.pathOf(f))), max(f.Line, 1))
			if f.EndLine > max(f.Line, 1) {
				fmt.Fprintf(&text, "endLine=%d,", f.EndLine)
			}
		}
		title := Line(fmt.Sprintf("%s %s (%s)", f.Scanner, f.Rule, f.Severity))
		fmt.Fprintf(&text, "title=%s::%s%%0A%s\n", escapeProperty.Replace(title), escapeMessage.Replace(Line(shortMessage(f))), escapeMessage.Replace(r.linkTo(f)))
	}
	return text.String()
}
