package secrets

import (
	"slices"
	"strings"

	"github.com/betterleaks/betterleaks/report"

	"vaglio/internal/model/finding"
	"vaglio/internal/redact/assess"
)

// rulesBySetting are betterleaks' rules that know a secret by where it stands, whatever its value,
// with the role that such a place gives it.
var rulesBySetting = map[string]assess.Role{
	"generic-api-key":           assess.Unclear,
	"generic-password":          assess.Password,
	"generic-credential-uri":    assess.Password,
	"curl-auth-header":          assess.Key,
	"curl-auth-user":            assess.Password,
	"hashicorp-tf-password":     assess.Password,
	"kubernetes-secret-yaml":    assess.Key,
	"mongodb-connection-string": assess.Password,
	"nuget-config-password":     assess.Password,
}

var (
	keyBody   = lazyPattern(`[A-Za-z0-9+/]{40}`)
	keyLine   = lazyPattern(`[A-Za-z0-9+/]{60,}`)
	elidedKey = lazyPattern(`PRIVATE KEY-----[\s\\nr]*\.\.\.`)
	// The sample on jwt.io, which manuals copy, starts its claims with {"sub":"1234567890".
	sampleClaims = ".eyJzdWIiOiIxMjM0NTY3ODkwIi"
)

// reasonFor judges a match of betterleaks. One with a provider's own format always counts.
func reasonFor(m match, f *report.Finding, p *piece) finding.SecretReason {
	role, bySetting := rulesBySetting[m.rule]
	switch {
	case bySetting:
		return candidateOf(m, role, p).Reason()
	case m.rule == "private-key" && !keyBody().MatchString(m.secret), elidedKey().MatchString(m.secret) && !assess.IsRandom(keyLine().FindString(m.secret)):
		return finding.MaybeExample
	case m.rule == "jwt" && strings.Contains(m.secret, sampleClaims):
		return finding.MaybeExample
	case strings.Contains(strings.ToLower(m.secret), "xxxxxxxx") && !assess.IsRandom(m.secret):
		return finding.MaybeExample
	case strings.HasSuffix(m.rule, "-client-id"), strings.HasPrefix(m.rule, "posthog-project-"): // Every visitor of a page gets these.
		return finding.MaybeOrdinary
	// These rules ask only for a provider's name near a value of the right length.
	case f.Attr("confidence") == "medium" && m.rule != loneKeyID && !assess.IsRandom(m.secret):
		return finding.MaybeOrdinary
	}
	return finding.KnownFormat
}

func candidateOf(m match, role assess.Role, p *piece) assess.Candidate {
	c := assess.Within(p.text, m.start, m.end, assess.SettingOf(p.path))
	c.Value = strings.Trim(m.secret, `"'`)
	switch m.rule {
	case "generic-api-key":
		if !strings.Contains(p.text[m.start:m.end], m.secret) {
			c.Role = assess.Key // The name is encoded along with the value.
		}
		return c
	case "generic-password":
		if c.Role == assess.Public {
			return c
		}
	case "curl-auth-user", "kubernetes-secret-yaml":
		// These match a name too: a user's, or a key's. A token may stand in the user's place.
		name, value, _ := strings.Cut(c.Value, ":")
		if c.Value = strings.Trim(value, "\"' \t\r\n|>"); assess.IsRandom(name) {
			c.Value = name
		}
	case "mongodb-connection-string":
		if _, rest, ok := strings.Cut(c.Value, "://"); ok {
			if value, ok := valueAt(urlPassword(), rest, 0); ok {
				c.Value = rest[value.start:value.end]
			}
		}
	}
	c.Role = role
	return c
}

// rank orders the rules by how much they say of a secret, the most telling first.
func (m match) rank() int {
	_, bySetting := rulesBySetting[m.rule]
	switch {
	case m.rule == "private-key":
		return -1
	case ownDescriptions[m.rule] != "":
		return 4
	case m.rule == loneKeyID || m.rule == cutOffKey:
		return 3
	case strings.HasPrefix(m.rule, "generic-"):
		return 2
	case bySetting:
		return 1
	}
	return 0
}

// onePerSecret keeps the best of the matches that several rules made of one secret in one place.
func onePerSecret(all []match) (kept []match) {
	slices.SortStableFunc(all, func(a, b match) int { return a.start - b.start })
	for len(all) > 0 {
		n, end := 1, all[0].end
		for ; n < len(all) && all[n].start < end; n++ {
			end = max(end, all[n].end)
		}
		kept, all = append(kept, bestOf(all[:n])...), all[n:]
	}
	return kept
}

func bestOf(overlapping []match) (kept []match) {
	slices.SortStableFunc(overlapping, func(a, b match) int { return a.rank() - b.rank() })
	for _, m := range overlapping {
		i := slices.IndexFunc(kept, m.repeats)
		if i < 0 {
			kept = append(kept, m)
			continue
		}
		kept[i].addValues(m.values...)
		if kept[i].reason.Doubtful() && !m.reason.Doubtful() && (kept[i].rank() > 0 || m.rank() <= 0) {
			kept[i].reason = m.reason
		}
	}
	return kept
}

// repeats reports whether the match is about the better one's secret. Sharing a place is not enough:
// one stretch of Base64 can hold several secrets, and a token can stand between a key's markers.
func (m match) repeats(better match) bool {
	if better.start >= m.end || m.start >= better.end {
		return false
	}
	if m.rank() <= 0 && better.rule == "private-key" {
		return strings.Contains(m.secret, better.secret)
	}
	return slices.ContainsFunc(better.values, func(value string) bool {
		return strings.Contains(value, m.secret) || strings.Contains(m.secret, value)
	})
}
