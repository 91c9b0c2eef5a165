package assess

import (
	"slices"
	"strings"
)

// Role is what the name of a variable or setting says of its value.
type Role int

// The roles.
const (
	// Unclear is for a name such as "key" or "auth_state".
	Unclear Role = iota
	// Public is for a name such as "public_key", "client_id" or "password_hash".
	Public
	// Key is for a token, an API key or a signing secret.
	Key
	Password
)

var (
	passwordWords   = newVocabulary("password passwd pass passphrase passcode pwd pw psw requirepass masterauth")
	credentialWords = newVocabulary("password passwords passwd passphrase pwd secret token key credential credentials auth")
	// secretKeyKinds are the words before "key" that make it a secret one.
	secretKeyKinds = newVocabulary(`secret api access private signing sign encryption encrypt crypto cipher aes hmac jwt app application
		auth master admin account client consumer session cookie shared license licence service subscription server deploy write nonce in`)
	// publicKinds are the words before "key" or "token" that make it no secret.
	publicKinds = newVocabulary(`public pub publishable site cache primary foreign partition sort storage idempotency host
		csrf xsrf authenticity page next continuation cancellation sync`)
	publicEndings = newVocabulary("id ids name hash hashed digest checksum sha fingerprint url uri path file label")
	// qualifiers may follow the telling word, as in "secret_key_base" and "password_prod".
	qualifiers = newVocabulary("base value string str hex b prod production live staging dev test default old new")
)

// RoleOf judges a name by its last words.
func RoleOf(name string) Role {
	words := wordsOf(name)
	for len(words) > 1 && qualifiers[words[len(words)-1]] {
		words = words[:len(words)-1]
	}
	if len(words) == 0 {
		return Unclear
	}
	last, before := words[len(words)-1], ""
	if len(words) > 1 {
		before = words[len(words)-2]
	}
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(last, ending) })
	}
	switch {
	case publicEndings[last], endsIn("pubkey", "publickey", "csrftoken", "csrfmiddlewaretoken"), before == "hashed", before == "encrypted",
		len(words) > 2 && words[len(words)-3] == "public" && before == "key",
		publicKinds[before] && (last == "key" || last == "token"):
		return Public
	case passwordWords[last], endsIn("password", "passwd", "dbpass"):
		return Password
	case endsIn("secret", "token", "apikey", "secretkey", "accesskey", "privatekey", "authkey"),
		last == "key" && secretKeyKinds[before], last == "auth", last == "authorization", last == "credentials":
		return Key
	}
	return Unclear
}
