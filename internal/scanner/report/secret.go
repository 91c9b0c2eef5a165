package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"vaglio/internal/model/finding"
	"vaglio/internal/redact"
	"vaglio/internal/redact/assess"
)

// isMasked reports whether a tool has hidden all or part of a secret.
func isMasked(secret string) bool {
	secret = strings.TrimSpace(secret)
	return strings.Trim(secret, "*") == "" || strings.Contains(secret, "****") ||
		strings.Contains(secret, "REDACTED") || len(secret) < 200 && strings.HasSuffix(secret, "...")
}

// identifySecret makes the draft a secret that is recognised by its value. Without one, a commit
// and the position in it serve, since those never move.
func identifySecret(draft *finding.Draft, secret string) {
	draft.Category = finding.Secret
	switch {
	case !isMasked(secret):
		draft.Content, draft.SecretValue = secret, secret
	case draft.Metadata.Commit != "":
		draft.Content = fmt.Sprintf("%s:%d:%d", draft.Metadata.Commit, draft.Line, draft.Column)
	default:
		draft.Unrecognisable = true
	}
	addSecrets(draft, secret)
}

// addSecrets lists values for removal. A real password may look masked, so only a bare mask is left out.
func addSecrets(draft *finding.Draft, values ...string) {
	for _, value := range values {
		value = strings.TrimSpace(value)
		if strings.Trim(value, "*.") != "" && value != "REDACTED" && !slices.Contains(draft.Secrets, value) && len(draft.Secrets) < maxListed {
			draft.Secrets = append(draft.Secrets, value)
		}
	}
}

// identifySecretInCode is identifySecret for tools that give the code around a secret and not the value.
// marked is the part of the code that the tool points at, where it says.
func identifySecretInCode(draft *finding.Draft, code, marked string) {
	values := secretsInCode(code)
	if !slices.ContainsFunc(values, func(value string) bool { return strings.Trim(marked, "\"'`") == value }) && marked != "" {
		values = append(values, marked)
	}
	identifySecret(draft, strings.Join(values, "\n"))
	draft.Secrets = nil
	if draft.SecretValue != "" {
		draft.SecretValue = likeliestSecret(values)
	}
	addSecrets(draft, values...)
}

// likeliestSecret picks among a line's literals: the last that looks random, or else the last,
// since a name comes before its value.
func likeliestSecret(literals []string) string {
	for _, literal := range slices.Backward(literals) {
		if assess.IsRandom(literal) {
			return literal
		}
	}
	return literals[len(literals)-1]
}

// quotedPassword returns the value in Bandit's "Possible hardcoded password: 'value'".
func quotedPassword(message string) (string, bool) {
	value, ok := strings.CutPrefix(message, "Possible hardcoded password: '")
	return strings.TrimSuffix(value, "'"), ok
}

// identifyPassword is identifySecret for Bandit, which masks nothing, also reports empty
// passwords, and quotes the value where the code may spell it with escapes.
func identifyPassword(draft *finding.Draft, password, code string) {
	draft.Category, draft.Content = finding.Secret, "password:"+password
	if password != redact.Mark { // It is in Vaglio's own export.
		draft.SecretValue = cmp.Or(password, `""`)
	}
	addSecrets(draft, password)
	if !strings.Contains(code, password) {
		addSecrets(draft, secretsInCode(code)...)
	}
}

var secretRulePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[./])secrets\.|^CKV_SECRET_|` +
		`hard[-_ ]?coded?[-_ ]?(\w+[-_ ])?(secret|password|passwd|credential|token|key|api)|hardcoded(noncrypto)?secret`)
})

// isSecretRule reports whether a code scanner's rule matches a secret, by its id or weaknesses.
func (s *reading) isSecretRule(id string, weaknesses []int) bool {
	const hardCodedPassword, hardCodedKey, hardCodedCredentials = 259, 321, 798
	if slices.ContainsFunc(weaknesses, func(cwe int) bool {
		return cwe == hardCodedPassword || cwe == hardCodedKey || cwe == hardCodedCredentials
	}) {
		return true
	}
	secret, known := s.secretRules[id]
	if !known {
		lower := strings.ToLower(id)
		secret = (strings.Contains(lower, "secret") || strings.Contains(lower, "hard")) && secretRulePattern().MatchString(id)
		s.secretRules.remember(id, secret)
	}
	return secret
}

// realCommit leaves out what tools write for a change that has no commit, such as zeros or "Staged".
func realCommit(commit string) string {
	if strings.Trim(commit, "0") == "" || strings.Trim(commit, "0123456789abcdefABCDEF") != "" {
		return ""
	}
	return commit
}
