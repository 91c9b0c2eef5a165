package finding

import (
	"encoding/hex"
	"slices"
	"strings"
)

// SecretReason says why a value was reported as a secret. It is empty where another tool's word is taken for it.
type SecretReason string

// The reasons.
const (
	KnownFormat    SecretReason = "known_format"
	RandomValue    SecretReason = "random_value"
	ChosenPassword SecretReason = "chosen_password"
	MaybeExample   SecretReason = "maybe_example"
	MaybeOrdinary  SecretReason = "maybe_ordinary"
	// NotASecret is published only for another tool's guess. The built-in engine leaves such a match out.
	NotASecret SecretReason = "not_a_secret"
)

var secretReasons = []SecretReason{"", KnownFormat, RandomValue, ChosenPassword, MaybeExample, MaybeOrdinary, NotASecret}

// Doubtful reports whether the match is listed as info, and not counted by "any secret fails".
func (r SecretReason) Doubtful() bool {
	return r == MaybeExample || r == MaybeOrdinary || r == NotASecret
}

// Sentence explains the reason to a reviewer.
func (r SecretReason) Sentence() string {
	switch r {
	case KnownFormat:
		return "It has the format of this kind of key or token."
	case RandomValue:
		return "A value that looks generated stands where a credential belongs."
	case ChosenPassword:
		return "It looks like a password that a person chose, outside tests and documentation."
	case MaybeExample:
		return "Doubtful: it stands where a credential belongs, but may be a default, an example or test data."
	case MaybeOrdinary:
		return "Doubtful: its name suggests a credential, but it may be an ordinary value or a public id."
	case NotASecret:
		return "Doubtful: the tool went by a name, and the value reads as a label, a placeholder or test data."
	}
	return ""
}

// SecretLook says how a secret looks, too roughly to help anyone guess it.
type SecretLook string

// The looks, by length: under 16 bytes, under 48, and longer.
var (
	wordLooks   = []SecretLook{"words_short", "words_medium", "words_long"}
	randomLooks = []SecretLook{"random_short", "random_medium", "random_long"}
	secretLooks = slices.Concat([]SecretLook{""}, wordLooks, randomLooks)
)

// LookOf returns the look of a value of that many bytes.
func LookOf(random bool, length int) SecretLook {
	looks := wordLooks
	if random {
		looks = randomLooks
	}
	switch {
	case length < 16:
		return looks[0]
	case length < 48:
		return looks[1]
	}
	return looks[2]
}

// Phrase describes the look to a reviewer.
func (l SecretLook) Phrase() string {
	shape, length, _ := strings.Cut(string(l), "_")
	return map[string]string{"words": "Words or a pattern", "random": "Random"}[shape] +
		map[string]string{"short": ", under 16 characters", "medium": ", 16 to 47 characters", "long": ", 48 characters or more"}[length]
}

const secretIDBytes = 16

// SecretID returns the digest that all of a project's findings of this value share. Without the
// project's key, nobody can test a guess against it.
func (p *Fingerprinter) SecretID(value string) string {
	p.mac.Reset()
	p.mac.Write([]byte("secret id " + canonicalSecret(value)))
	return hex.EncodeToString(p.mac.Sum(nil)[:secretIDBytes])
}

var keyLayout = strings.NewReplacer(`\n`, "", `\r`, "", "\n", "", "\r", "", " ", "", "\t", "")

// canonicalSecret removes what tools differ in: the quotes around a value, and the layout of a private key.
func canonicalSecret(value string) string {
	value = strings.Trim(value, " \t\r\n\"'`")
	if strings.HasPrefix(value, "-----BEGIN") {
		return strings.Trim(keyLayout.Replace(value), "-")
	}
	return value
}

func (m *Metadata) describesSecret() bool {
	return m.SecretID != "" || m.SecretReason != "" || m.SecretLook != ""
}

func (m *Metadata) appendSecret(b []byte) []byte {
	b = appendText(b, m.SecretID)
	return appendCount(appendCount(b, slices.Index(secretReasons, m.SecretReason)), slices.Index(secretLooks, m.SecretLook))
}

// secret reads what appendSecret wrote. These fields are not redacted, so none may hold free text.
func (d *Decoder) secret(m *Metadata) {
	m.SecretID, m.SecretReason, m.SecretLook = d.text(), oneOf(d, secretReasons), oneOf(d, secretLooks)
	d.broken = d.broken || m.SecretID != "" && !isHex(m.SecretID, secretIDBytes)
}

func isHex(text string, bytes int) bool {
	return len(text) == 2*bytes && strings.Trim(text, "0123456789abcdef") == ""
}
