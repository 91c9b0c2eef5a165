package secrets

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/internal/redact/assess"
)

// Vaglio's own generic rules. They find what betterleaks' patterns cannot match, such as a key with
// signs in it, and what its filters discard, such as a random key that happens to contain a word.
const (
	assignmentRule = "credential-assignment"
	urlRule        = "credential-in-url"
	fileRule       = "credential-file"
)

var ownDescriptions = map[string]string{
	assignmentRule: "A password, key or token is written out in a setting, variable, header or command.",
	urlRule:        "An address holds a password or a token.",
	fileRule:       "A file that is meant for credentials holds one.",
}

// literal is a value that stands where a credential belongs.
type literal struct {
	span
	rule string
	role assess.Role
	// onlyIfRandom is set where the same text could as well be an expression or a list of names.
	onlyIfRandom bool
}

// findLiterals returns the matches of Vaglio's own generic rules that are worth reporting.
func findLiterals(p *piece) (found []match) {
	setting := assess.SettingOf(p.path)
	for _, l := range slices.Concat(namedLiterals(p), literalsInURLs(p.text), literalsOfFile(p)) {
		candidate := assess.Within(p.text, l.start, l.end, setting)
		candidate.Role = l.role
		reason := candidate.Reason()
		worthListing := reason == finding.MaybeExample && setting == assess.Deployment && !p.thirdParty && !l.onlyIfRandom
		if reason == finding.RandomValue && l.onlyIfRandom && l.role == assess.Key && setting == assess.Example {
			// Sample requests are full of made-up tokens, and this one has no provider's format.
			reason, worthListing = finding.MaybeExample, true
		}
		if reason == finding.RandomValue || worthListing || !l.onlyIfRandom && reason == finding.ChosenPassword {
			found = append(found, match{
				span: l.span, rule: l.rule, description: ownDescriptions[l.rule], severity: finding.Medium, reason: reason,
				secret: candidate.Value, identity: candidate.Value, values: []string{candidate.Value},
			})
		}
	}
	return found
}

// valueBytes is how far past a name its value may end.
const valueBytes = 600

// valueAt matches the pattern, which is anchored, at that position. The value is its first group that is not empty.
func valueAt(pattern *regexp.Regexp, text string, at int) (value span, ok bool) {
	groups := pattern.FindStringSubmatchIndex(text[at:min(len(text), at+valueBytes)])
	for i := 2; i < len(groups); i += 2 {
		if groups[i] < groups[i+1] {
			return span{at + groups[i], at + groups[i+1]}, true
		}
	}
	return span{}, false
}

// occurrences visits the position after each occurrence of the word.
func occurrences(text, word string, visit func(end int)) {
	for at := 0; ; {
		i := strings.Index(text[at:], word)
		if i < 0 {
			return
		}
		at += i + len(word)
		visit(at)
	}
}

var (
	urlToken    = lazyPattern(`^([\w.~%+=-]{16,})(?::[\w-]{0,20})?@[\w\[]`)
	urlPassword = lazyPattern(`^[^\s/:@"'<>]*:([^\s/"'<>]+)@[\w\[]`)
	// A Sentry address is meant to be public, and nobody can sign in at example.com.
	harmlessHost = lazyPattern(`^[^@]*@[\w.-]*(?:sentry|example)\b`)
)

func literalsInURLs(text string) (found []literal) {
	visit := func(at int) {
		rest := text[at:min(len(text), at+valueBytes)]
		if end := strings.IndexAny(rest, "/ \n"); end >= 0 {
			rest = rest[:end]
		}
		if !strings.Contains(rest, "@") {
			return
		}
		harmless := harmlessHost().MatchString(rest)
		if value, ok := valueAt(urlToken(), text, at); ok && !harmless {
			found = append(found, literal{value, urlRule, assess.Key, true})
		}
		if value, ok := valueAt(urlPassword(), text, at); ok {
			found = append(found, literal{value, urlRule, assess.Password, harmless})
		}
	}
	occurrences(text, "://", visit)
	occurrences(text, `:\/\/`, visit) // As some JSON encoders write it.
	return found
}

var (
	pgpassLine = lazyPattern(`(?m)^[^:#\n]+:[\d*]+:[^:\n]+:[^:\n]+:(\S+)`)
	netrcEntry = lazyPattern(`\bpassword[ \t]+(\S+)`)
	loneValue  = lazyPattern(`^\s*([^\s=]+=*)\s*$`)
)

// literalsOfFile reads the files whose name says what they hold, such as .pgpass or Rails' master.key.
func literalsOfFile(p *piece) (found []literal) {
	name := path.Base(p.path)
	pattern, role := loneValue, assess.RoleOf(strings.TrimSuffix(name, ".txt"))
	switch {
	case strings.Contains(name, "pgpass"):
		pattern, role = pgpassLine, assess.Password
	case strings.HasSuffix(name, "netrc"):
		pattern, role = netrcEntry, assess.Password
	case len(p.text) > valueBytes:
		return nil
	case path.Ext(name) == ".key":
		role = assess.Key
	case role != assess.Password && role != assess.Key:
		return nil
	}
	for _, groups := range pattern().FindAllStringSubmatchIndex(p.text, -1) {
		found = append(found, literal{span: span{groups[2], groups[3]}, rule: fileRule, role: role})
	}
	return found
}
