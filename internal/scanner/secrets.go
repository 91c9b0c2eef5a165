package scanner

import (
	"slices"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/internal/redact/assess"
)

// guessingRules lists, by scanner, the rules that report any string with a name like "password".
var guessingRules = map[string][]string{"bandit": {"B105", "B106", "B107"}, "gosec": {"G101"}}

// describeSecret gives a draft what a reviewer can know of its secret: an id and a look. If the
// tool only guessed, it also judges the value as the built-in engine would.
func describeSecret(draft *finding.Draft, fingerprinter *finding.Fingerprinter) {
	m := &draft.Metadata
	if draft.SecretValue == "" {
		return // The tool masked the value. It cannot be judged, so it counts.
	}
	m.SecretID, m.SecretLook = fingerprinter.SecretID(draft.SecretValue), assess.Describe(draft.SecretValue)
	if slices.Contains(guessingRules[draft.Scanner], draft.Rule) {
		candidate := assess.Candidate{Value: draft.SecretValue, Role: assess.Password, Setting: assess.SettingOf(draft.Path)}
		if at := strings.LastIndex(draft.Snippet, draft.SecretValue); at >= 0 {
			candidate = assess.Within(draft.Snippet, at, at+len(draft.SecretValue), candidate.Setting)
		}
		m.SecretReason = candidate.Reason()
	}
	if m.SecretReason.Doubtful() {
		draft.Severity = finding.Info
	}
}

// sharedSecrets returns the draft's values that must go from every other finding too. A guess such
// as "wrong" or "Old password" must not: it is no secret, and removing it would wreck their text.
func sharedSecrets(draft *finding.Draft) []string {
	if draft.Metadata.SecretReason.Doubtful() && assess.IsEverydayText(draft.SecretValue) {
		return slices.DeleteFunc(slices.Clone(draft.Secrets), func(value string) bool { return value == draft.SecretValue })
	}
	return draft.Secrets
}
