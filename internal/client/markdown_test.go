package client

import (
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
)

func TestASummaryFitsAComment(t *testing.T) {
	long := strings.Repeat("é", 5000)
	many := slices.Repeat([]apitype.Finding{{ID: 1, Path: long, Rule: long, Message: long, Snippet: strings.Repeat(long+"\n", 9)}}, shownFindings)
	printout := Printout{Highlights: Highlights{Blocking: many}, details: slices.Repeat([]string{long}, 9), request: requestDetails{newOthers: many}}
	summary := printout.Markdown()
	if len(summary) > 65536 || strings.Count(summary, "`")%2 != 0 || !strings.Contains(summary, "#### Blocking findings") {
		t.Errorf("it has %d bytes and ends %q", len(summary), summary[len(summary)-100:])
	}
}
