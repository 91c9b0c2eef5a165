package redact

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/betterleaks/betterleaks/config"
	"github.com/betterleaks/betterleaks/detect"
	engineregexp "github.com/betterleaks/betterleaks/regexp"
	"github.com/betterleaks/betterleaks/report"
	"github.com/pelletier/go-toml/v2"
)

// engineRule is what redaction needs of a betterleaks rule. Leaving out its paths and companions
// only adds matches, and without its validation nothing can go online.
type engineRule struct {
	ID          string
	Regex       string
	Keywords    []string
	SecretGroup int
	SkipReport  bool
	Filter      string
}

// The engine's rules expect a token to end as it does in code. In a message, punctuation may follow it.
const (
	endInCode  = `|[\s;]|`
	endInProse = `|[\s;:,)\]}<>&/]|\.(?:\s|$)|`
)

// engineRules reads betterleaks' default rules. Its own loader would also parse every pattern.
func engineRules() (rules []*rule) {
	var defaults struct {
		Filter string
		Rules  []engineRule
	}
	must(toml.NewDecoder(strings.NewReader(config.DefaultConfig)).Decode(&defaults))
	for _, e := range defaults.Rules {
		if e.Regex == "" || e.SkipReport && !isSecretCompanion(e.ID) {
			continue
		}
		if e.ID == "kubernetes-secret-yaml" {
			// Its own keyword, "secret", is common, and its pattern is the largest.
			e.Keywords = []string{"kind: secret", `kind: "secret`, "kind: 'secret"}
		}
		if !strings.HasPrefix(e.ID, "generic-") {
			e.Regex = strings.ReplaceAll(e.Regex, endInCode, endInProse)
		}
		for i, word := range e.Keywords {
			e.Keywords[i] = strings.ToLower(word)
		}
		judge := sync.OnceValue(func() func(match) bool { return e.judge(defaults.Filter) })
		accept := func(m match) bool { return judge()(m) }
		rules = append(rules, &rule{pattern: e.Regex, keywords: e.Keywords, group: e.SecretGroup, accept: accept})
	}
	return rules
}

// isSecretCompanion picks, among the rules that only complete another's finding, those that
// match a secret rather than a user, account or host.
func isSecretCompanion(id string) bool {
	return slices.ContainsFunc([]string{"secret", "passphrase", "security-token", "consumer-key"},
		func(ending string) bool { return strings.HasSuffix(id, ending) })
}

// maxJudged is how many of a rule's matches in one text the engine's filter sees. Any further ones are removed without asking it.
const maxJudged = 500

// judge returns a test of whether a match is a secret, which is the opposite of the rule's filter.
func (e engineRule) judge(globalFilter string) func(match) bool {
	floor := entropyFloor(e.Filter)
	// A provider's rule knows a secret by its format. Its filter is not asked, since removing too much is the safer error.
	if family, _, _ := strings.Cut(e.ID, "-"); family != "generic" && family != "curl" && family != "kubernetes" {
		return func(m match) bool { return entropy(m.value()) >= floor }
	}
	detector := sync.OnceValue(func() *detect.Detector { return e.detector(globalFilter) })
	return func(m match) bool {
		value := m.value()
		if e.ID == "generic-api-key" && (isName(value) || isPublicID(m)) || entropy(value) < floor || isVersion(value) {
			return false
		}
		return m.ordinal >= maxJudged || slices.ContainsFunc(detector().DetectString(m.context()),
			func(f report.Finding) bool {
				return strings.Contains(f.Secret, value) || strings.Contains(value, f.Secret)
			})
	}
}

// detector runs this rule alone. Its filter's word tokeniser, which would take tens of megabytes
// to load, is answered with "looks like a secret".
func (e engineRule) detector(globalFilter string) *detect.Detector {
	filter := strings.NewReplacer(
		`filter.failsTokenEfficiency(finding["secret"])`, "false",
		`filter.tokenRatio(finding["secret"])`, "0.0").Replace(e.Filter)
	d := detect.NewDetectorContext(context.Background(), &config.Config{
		Filter:         globalFilter,
		NoKeywordRules: []string{e.ID},
		Rules: map[string]config.Rule{
			e.ID: {RuleID: e.ID, Regex: engineregexp.MustCompile(e.Regex), SecretGroup: e.SecretGroup, Filter: filter},
		},
	}, detect.ValidationOptions{})
	d.IgnoreGitleaksAllow = true
	return d
}

// context returns the match with what is near it on its lines, which is all that the filters go by.
func (m match) context() string {
	const margin = 200
	start := max(m.after, m.whole.start-margin)
	start += strings.LastIndexByte(m.text[start:m.whole.start], '\n') + 1
	end := min(len(m.text), m.whole.end+margin)
	if i := strings.IndexByte(m.text[m.whole.end-1:end], '\n'); i >= 0 {
		end = m.whole.end + i
	}
	return m.text[start:end]
}

var leadingEntropyTest = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?://.*\n)?(?:filter\.)?entropy\(finding\["secret"\]\) <=? ([\d.]+)\s*(?:\|\||$)`)
})

// entropyFloor returns the entropy below which the filter discards a match whatever else holds.
func entropyFloor(filter string) float64 {
	test := leadingEntropyTest().FindStringSubmatch(filter)
	if test == nil {
		return 0
	}
	floor, err := strconv.ParseFloat(test[1], 64)
	must(err)
	const roundingError = 1e-9
	return floor - roundingError
}

// entropy is Shannon's, in bits a byte.
func entropy(value string) (bits float64) {
	var counts [256]int32
	for i := range len(value) {
		counts[value[i]]++
	}
	for _, count := range counts {
		if count > 0 {
			share := float64(count) / float64(len(value))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}

var publicID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:\bh1:[\w+/]{43}=|\bsha(?:1|256|384|512):[0-9a-f]{40,128}|(?i:commit|revision)\W{1,4}[0-9a-f]{40}|` +
		`\b(?:GHSA(?:-[a-z0-9]{4}){3}|(?:CVE|GO|PYSEC|RUSTSEC)-\d{4}-\d+)\.?)$`)
})

// isPublicID reports whether the match is a package digest, a commit id or an advisory id that
// merely follows a word such as "auth".
func isPublicID(m match) bool { return publicID().MatchString(m.text[m.whole.start:m.secret.end]) }

// must panics on an error in the built-in rules, which the tests rule out.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
