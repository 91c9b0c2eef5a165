// Package redact removes secrets from text.
package redact

import (
	"slices"
	"strings"

	"vaglio/internal/model/finding"
)

// Mark stands where a secret was.
const Mark = "[REDACTED]"

// maxRounds bounds how often one removal may uncover another before the whole text goes.
const maxRounds = 8

// Redactor removes secrets from texts. It is safe for concurrent use.
type Redactor struct{ reported *values }

// New returns a Redactor that also removes the given values, which a result reports as secrets.
func New(secrets []string) *Redactor {
	var reported Reported
	for _, secret := range secrets {
		reported.Add(secret)
	}
	return reported.Redactor()
}

// Reported gathers such values one at a time, and keeps no copy of them.
type Reported struct{ values *values }

// Add takes a value. It must not come after Redactor.
func (r *Reported) Add(secret string) {
	if r.values == nil {
		r.values = sharedValues()
	}
	r.values.add(secret)
}

// Redactor returns one that also removes the values that were added.
func (r *Reported) Redactor() *Redactor {
	if r.values != nil {
		r.values.seal()
	}
	return &Redactor{r.values}
}

// Warm loads the rules, and compiles those that most texts need, ahead of the first call of Text.
func Warm() { New(nil).Text("http:// key token secret password") }

// Text returns the text with Mark in place of each secret, and as many lines as before.
// A text without secrets is returned as it is, and so is one that Text returned.
func (r *Redactor) Text(text string) string { return r.redact(text, nil, false) }

// Draft redacts a draft's message, snippet and metadata. Its own secrets go however short they are.
func (r *Redactor) Draft(d *finding.Draft) {
	var own *values
	if slices.ContainsFunc(d.Secrets, func(secret string) bool { return !r.reported.removesAnywhere(secret) }) {
		own = index(ownValues, d.Secrets)
	}
	d.Message, d.Snippet = r.redact(d.Message, own, true), r.redact(d.Snippet, own, true)
	rest := finding.Finding{Metadata: d.Metadata}
	rest.EachText(func(text string) string { return r.redact(text, own, false) })
	d.Metadata = rest.Metadata
}

// redact repeats until nothing changes, which makes it idempotent. Every search of a round sees
// the same text, so that one removal cannot hide the rest of a secret from another.
func (r *Redactor) redact(text string, own *values, prose bool) string {
	if text == "" {
		return ""
	}
	for range maxRounds {
		reported := r.reported.find(text, prose)
		found := loadRules().find(text, distinct(text, reported))
		found = slices.Concat(found, repeats(text, found), reported, own.find(text, true))
		if len(found) == 0 {
			return text
		}
		clean := replace(text, found)
		if clean == text {
			return text
		}
		text = clean
	}
	return strings.Repeat(Mark+"\n", strings.Count(text, "\n")) + Mark
}

// repeats finds where the text uses a recognised secret again, without the context that gave it away.
func repeats(text string, found []span) []span {
	var secrets []string
	for _, s := range found {
		if secret := text[s.start:s.end]; len(secret) >= distinctLength && strings.ContainsAny(secret, digits) && !strings.Contains(secret, "\n") {
			secrets = append(secrets, secret)
		}
	}
	return index(sharedValues, secrets).find(text, false)
}
