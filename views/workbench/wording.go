package workbench

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"vaglio/internal/model/apitype"
)

// placeLink is how a SARIF message points at one of its related places, which the page lists by themselves.
var placeLink = regexp.MustCompile(`\[([^\[\]\n]+)\]\(\d+\)`)

// message is the finding's, as a person would have written it.
func message(f apitype.Finding) string {
	text := strings.TrimSpace(f.Message)
	if len(f.Metadata.Related) == 0 {
		return text
	}
	// CodeQL repeats the sentence for each place.
	return strings.Join(slices.Compact(strings.Split(placeLink.ReplaceAllString(text, "$1"), "\n")), "\n")
}

// headline is the message's first line.
func headline(f apitype.Finding) string {
	f.Message, _, _ = strings.Cut(strings.TrimSpace(f.Message), "\n")
	return cmp.Or(message(f), f.Rule)
}

// shortRule drops the folders that Semgrep puts before a rule's name.
func shortRule(rule string) string {
	if name := rule[strings.LastIndexByte(rule, '.')+1:]; len(rule) > 44 && len(name) > 6 {
		return name
	}
	return rule
}
