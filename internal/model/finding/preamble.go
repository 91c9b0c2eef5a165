package finding

import (
	"regexp"
	"strings"
	"sync"
)

// preamble matches a first sentence that introduces a package, or says only that something is wrong with it.
var preamble = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:(?:\S*[^\s.]\s){1,6}(?:is|are) (?:an?|the)|an? (?:issue|flaw|vulnerability) (?:was|has been) (?:discovered|found) in) (?s:.*?)\.\s+`)
})

// harm tells "There is a heap overflow" from "Acme is a web framework".
var harm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^there |attack|vulnerable|susceptible|overflow|injection|traversal|denial of service|out.of.bounds|XSS|malicious`)
})

// SkipPreamble returns an advisory's description without a first sentence that would make an empty title.
func SkipPreamble(description string) string {
	description = strings.TrimSpace(description)
	if sentence := preamble().FindString(description); !harm().MatchString(sentence) {
		return description[len(sentence):]
	}
	return description
}
