package assess

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// wordsOf splits a name, path or value into its words, in lower case: "dbPassword_2" has "db" and "password".
func wordsOf(text string) (words []string) {
	start := -1
	for i := 0; i <= len(text); i++ {
		letter := i < len(text) && isLetter(text[i])
		startsWord := letter && start >= 0 && isUpper(text[i]) && (isLower(text[i-1]) || i+2 < len(text) && isLower(text[i+1]) && isLower(text[i+2]))
		if start >= 0 && (!letter || startsWord) {
			words, start = append(words, strings.ToLower(text[start:i])), -1
		}
		if letter && start < 0 {
			start = i
		}
	}
	return words
}

type vocabulary map[string]bool

func newVocabulary(words string) vocabulary {
	v := vocabulary{}
	for _, word := range strings.Fields(words) {
		v[word] = true
	}
	return v
}

func (v vocabulary) hasAny(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return v[word] })
}

// spells reports whether the word is one or more of the vocabulary's, run together as in "mynewpassword".
func (v vocabulary) spells(word string) bool {
	const longest = 16
	reached := make([]bool, len(word)+1)
	reached[0] = true
	for end := 1; end <= len(word); end++ {
		for start := max(0, end-longest); start < end && !reached[end]; start++ {
			reached[end] = reached[start] && v[word[start:end]]
		}
	}
	return reached[len(word)]
}

// stockWords are what people write where any value will do.
var stockWords = newVocabulary(`password passwords passwd pass passphrase pwd pw word secret secrets token key api apikey
	auth access refresh private public client app credential credentials hash hashed salt bearer basic jwt session
	my the a an is not no some any very super top new old other another current first second same different
	good bad wrong right correct incorrect valid invalid strong weak long short simple secure insecure unsafe plain
	test testing tester dev development local demo default temp tmp user username name admin administrator root guest
	foo bar baz qux abc abcd abcde abcdef def xyz asdf qwerty hello world value string text data db database login
	postgres postgresql mysql mariadb mongo redis rabbitmq minio elastic docker
	true false null none nil undefined empty required optional hidden yes on off`)

// IsStock reports whether the value has no more than stock words, such as "password" or "wrong_secret".
func IsStock(value string) bool {
	return !has(value, isDigit) && !has(value, isSign) && isStockWithAnyDigits(value)
}

var leet = strings.NewReplacer("@", "a", "4", "a", "3", "e", "0", "o", "$", "s", "5", "s")

// isStockWithAnyDigits is IsStock for values such as "test123", "P@ssw0rd!" and "123456" too.
func isStockWithAnyDigits(value string) bool {
	allStock := func(text string) bool {
		return !slices.ContainsFunc(wordsOf(text), func(word string) bool { return !stockWords.spells(word) })
	}
	if len(value) > 64 || !isASCII(value) {
		return false
	}
	return allStock(value) || allStock(leet.Replace(strings.ToLower(strings.TrimRight(value, "0123456789!"))))
}

var (
	// placeholderWords ask the reader to put in a value, or say that this one is made up.
	placeholderWords = newVocabulary(`your yours here insert enter replace change changeme changeit changethis replaceme fixme todo
		example sample dummy fake mock placeholder redacted masked xxx yyy zzz`)
	placeholderParts = []string{"changeme", "example", "placeholder", "yourpass", "yoursecret", "xxxx", "****", "....", "…"}
	// trialWords mark a value that is meant for tests or a developer's machine.
	trialWords = newVocabulary("test testing dev development local demo ci insecure unsafe")
)

func isPlaceholder(value string) bool {
	return placeholderWords.hasAny(wordsOf(value)) || strings.HasSuffix(value, "...") || containsAny(value, placeholderParts...)
}

// containsAny ignores the value's case. The parts are in lower case.
func containsAny(value string, parts ...string) bool {
	lower := strings.ToLower(value)
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(lower, part) })
}

// notLiteral matches what stands for a value, or is code, rather than being the value.
var notLiteral = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		// A variable, or a template's hole.
		`^\$[A-Z_][A-Z0-9_]*$`, `^[$@:]+[A-Za-z_][A-Za-z_.>-]*\d?$`, `[$#%]\{[\w .:|'"()\[\]/?,=-]+\}`, `^[$#%]?\{[\w .]*\}?$`, `^\$\{\w+`, `^\$\([\w./-]+(?: |\)|$)`,
		`\{\{[- ]*[\w.$"]+(?:[ (|]|\}\}|$)`, `^\{[{%]`, `^<%`, `^<[\w .@:/-]+>?$`, `^\[[\w .-]+\]$`, `^%[\w.()]+%$`, `^%(?:\(\w+\)s|[sdvq]\b.{0,12}$)`, `^__\w+__$`, `^@[\w.]+@$`,
		`\{(?:[a-z_]{3,})?\}.{0,30}$`, `^(?i:true|false|null|none|read|write)$`, `^&quot;`,
		// A call, an index, or what lies between two strings.
		`^[$@]?[A-Za-z_]{2,}(?:(?:\.|::|->)[A-Za-z_]\w*)*[(\[](?:["'][\w .-]*["']?|[a-z_.$]*|[A-Z_]*)[)\]]*$`, `^["']? ?[+.,] .* [+.,] ?["']?$`,
		`^[a-z_]{3,}(?:\.\w+)*\([\w.,()" ]*\)[\w.()]*(?:[;,:]|<br>)?$`, `^[a-z_]{3,}[)}]+[;,:]?(?:<.*)?$`, `^["']\+\w+\+["']$`,
		`^(?:process\.env|os\.environ|env|ENV|self|this|settings|config|var|local|secrets)[.\[(:]`,
		`^\*[a-z][a-z_-]*$`, `^(?:\w+\.)+(?:password|secret|token),?$`,
		// The generated name of a database's index or constraint.
		`^(?i:fk|pk|idx|ix|uniq)_[[:xdigit:]]{8,16}$`,
		// A path, an address without credentials, or a version.
		`^(?:~|\.{1,2})?(?:/[a-z0-9_.{}:-]+)+/?$`, `^[a-z][a-z0-9+]*://[^@?]*$`, `^[\w/-]+\.(?:pem|key|crt|json|txt|html|php|js|py|ya?ml)$`, `^[~^>=<]*v?\d+\.\d+\.[\dx*]+(?:[-+][\w.]+)?$`,
		// A password's hash, or a value that a tool has encrypted.
		`^(?:[\w.-]+:)?\$(?:2[abxy]|[156y]|apr1|argon2\w*|scrypt|pbkdf2[\w-]*)\$`, `^(?:pbkdf2_\w+|argon2|bcrypt\w*)\$`, `^ENC[(\[]`, `^\{cipher\}`, `^!vault`, `^(?:sha\d+|h1)[-:][\w+/=]{27,}$`,
	}, "|"))
})

// escapedLetter matches a character beyond ASCII as JSON and Java's properties may write it.
var escapedLetter = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\u(?:00[89a-fA-F][[:xdigit:]]|0[1-9a-fA-F][[:xdigit:]]{2}|[1-9a-fA-F][[:xdigit:]]{3})`)
})

// isProse reports whether the value is a label or a sentence, in any language.
func isProse(value string) bool {
	if !isASCII(value) {
		return strings.Contains(value, " ") || !has(value, isDigit)
	}
	// A passphrase has spaces too, but does not start as a sentence or speak of passwords.
	return strings.Contains(value, " ") && (isUpper(value[0]) && !has(value, isDigit) || credentialWords.hasAny(wordsOf(value)) || strings.Count(value, " ") > 7)
}

// isIdentifier reports whether the value names a field, route or variable, as "reset_password" and "DB_HOST" do.
func isIdentifier(value string) bool {
	if has(strings.ReplaceAll(value, "#", "_"), isSign) || has(strings.TrimRight(value, "12"), isDigit) {
		return false
	}
	words := wordsOf(value)
	return len(words) > 1 && (credentialWords.hasAny(words) || strings.Contains(value, "_") && !has(value, isLower))
}

func isASCII(value string) bool { return !has(value, func(c byte) bool { return c > '~' }) }
