package secrets

import (
	"context"
	"strings"
	"sync"

	"github.com/betterleaks/betterleaks/config"
	"github.com/betterleaks/betterleaks/detect"
	"github.com/betterleaks/betterleaks/regexp"
	"github.com/betterleaks/betterleaks/regexp/re2"
	"github.com/betterleaks/betterleaks/report"

	"vaglio/internal/model/finding"
)

// Two cases that betterleaks' own rules pass over. Each yields to any other rule that matches there.
const (
	loneKeyID  = "aws-access-key-id"
	cutOffKey  = "private-key-fragment"
	extraRules = `
[[rules]]
id = "` + loneKeyID + `"
description = "An AWS access key id without its secret key, which names an account and a key that may be stored nearby."
regex = '''\b((?:AKIA|ASIA)[A-Z2-7]{16})\b'''
confidence = "medium"
keywords = ["akia", "asia"]
filter = '''entropy(finding["secret"]) <= 3.0 || matchesAny(finding["secret"], ["EXAMPLE$"])'''

[[rules]]
id = "` + cutOffKey + `"
description = "The start of a private key whose end marker is missing. Part of a key can be enough to recover the rest."
regex = '''-----BEGIN[ A-Z0-9]{0,40} PRIVATE KEY-----(?:\s|\\[rn])+((?:[A-Za-z0-9+/]{60,}={0,2}(?:\s|\\[rn])*)+)'''
confidence = "high"
keywords = ["private key-----"]
`
	decodeDepth = 5
	hardCoded   = 798
	advice      = `Treat the value as known to everyone who can read the source or its history.

1. Revoke it where it was issued, and issue a new one.
2. Have the program read the new one from its environment or a secret store.
3. Look in the issuer's logs for use that was not yours.

Deleting the line is not enough, because the value stays in the repository's history.`
)

// detectors run betterleaks' rules.
type detectors struct {
	all *detect.Detector
	// formats has only the rules that know a provider's format, and decodes nothing. It is for lock
	// files and libraries, which are full of digests and names that the other rules would stop at.
	formats func() *detect.Detector
}

func newDetectors(ctx context.Context) (detectors, error) {
	// RE2 is betterleaks' own choice. It takes longer to start than Go's regexp, and then a quarter of the time.
	regexp.SetEngine(re2.RE2{})
	// Its first use sets it up, which another core can do while this one reads the rules.
	go regexp.MustCompile("^").MatchString("")
	rules, err := config.ParseTOMLString(widen(config.DefaultConfig+extraRules), "")
	if err != nil {
		return detectors{}, err
	}
	formats := *rules
	formats.Rules = map[string]config.Rule{}
	for id, rule := range rules.Rules {
		// Secrets are never tried online, so those programs need not even be compiled.
		rule.ValidateExpr = ""
		if id == "generic-password" {
			rule.Components = nil // It would look for a user's name, which is not used.
		}
		rules.Rules[id] = rule
		if _, bySetting := rulesBySetting[id]; !bySetting {
			formats.Rules[id] = rule
		}
	}
	newDetector := func(rules *config.Config, depth int) *detect.Detector {
		detector := detect.NewDetectorContext(ctx, rules, detect.ValidationOptions{})
		detector.IgnoreGitleaksAllow, detector.MaxDecodeDepth = true, depth
		return detector
	}
	return detectors{newDetector(rules, decodeDepth), sync.OnceValue(func() *detect.Detector { return newDetector(&formats, 0) })}, nil
}

var (
	// prefixedPattern matches the start of a rule's pattern for a token that begins with fixed letters.
	prefixedPattern = lazyPattern(`^(regex = '''(?:\(\?i\))?)\\b(\((?:\(\?:)?[A-Za-z])`)
	// escapedBreak and widerEnd match what widen allows before and after a token.
	escapedBreak = lazyPattern(`^\\[nrt]$`)
	widerEnd     = lazyPattern(`^[@,:)\]}<>&#]$`)
)

// widen lets a provider's token stand in more places than betterleaks does: after an escaped line
// break, as in a notebook, and before punctuation, as in https://token@host or <key>token</key>.
func widen(rules string) string {
	var widened strings.Builder
	for line := range strings.Lines(rules) {
		if strings.HasPrefix(line, "regex = ") && prefixedPattern().MatchString(line) {
			line = prefixedPattern().ReplaceAllString(line, `$1(?:\b|\\[nrt])$2`)
			line = strings.Replace(line, `|[\s;]|`, `|[\s;@,:)\]}<>&#]|`, 1)
		}
		widened.WriteString(line)
	}
	return widened.String()
}

// severityOf follows how sure betterleaks is that the match is a secret.
func severityOf(found *report.Finding) finding.Severity {
	switch confidence := found.Attr("confidence"); {
	case confidence == "low":
		return finding.Low
	case confidence == "medium":
		return finding.Medium
	case found.RuleID == "private-key":
		return finding.Critical
	default:
		return finding.High
	}
}

var spellings = map[string]string{
	"api": "API", "aws": "AWS", "gcp": "GCP", "github": "GitHub", "gitlab": "GitLab", "id": "ID", "jwt": "JWT",
	"oauth": "OAuth", "pat": "personal access token", "pkcs12": "PKCS #12", "uri": "URI", "url": "URL",
}

// titleOf turns an id such as "github-pat" into words.
func titleOf(rule string) string {
	name, _, _ := strings.Cut(rule, ".")
	words := strings.Split(name, "-")
	for i, word := range words {
		if spelled, ok := spellings[word]; ok {
			words[i] = spelled
		}
	}
	title := strings.Join(words, " ")
	return strings.ToUpper(title[:1]) + title[1:]
}
