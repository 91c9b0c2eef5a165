package secrets

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"vaglio/internal/redact/assess"
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// Parts of the forms' patterns. Quotes may be escaped, as in a notebook, a nested JSON text or an XML attribute.
const (
	nameEnd = `(?:\\*["']|&quot;)?\]?`
	quoted  = `[bru@]?(?:"((?:\\.|[^"\\\n])+)"|'((?:\\.|[^'\\\n])+)'|\\+"([^"\\\n]+)\\+"|&quot;([^\s"]+?)&quot;|` + "`([^`\\n]+)`)"
	word    = `([^\s"'` + "`" + `;&<>\\=][^\s"'` + "`" + `;&<>\\]*)`
	toEnd   = `([^\s"'=&*|>]\S*)(?:[ \t]+#.*)?[ \t]*(?:[\r\n]|$)`
)

// site is a place where a credential's name stands.
type site struct {
	name string
	// before is what precedes the name on its line, up to a bound.
	before string
	// inProgram says that the file is source code, where a value without quotes is an expression.
	inProgram bool
}

// certainty is how sure a form makes it that what follows a name is its literal value.
type certainty int

const (
	never certainty = iota
	ifRandom
	certain
)

func certainIf(condition bool, otherwise certainty) certainty {
	if condition {
		return certain
	}
	return otherwise
}

func always(site) certainty { return certain }

// forms are the ways to give a name its value. Each pattern starts after the name, and the first that matches counts.
var forms = []struct {
	pattern func() *regexp.Regexp
	at      func(site) certainty
}{
	// SECRET_KEY = "…", "password": "…" and process.env.TOKEN || "…"
	{lazyPattern(`^` + nameEnd + `(?::[ \t]*&?\w+| string)?[ \t]*(?:={1,3}|:=?|=>|\?=|\|\|=?|\?\?)\s*(?:\(\s*)?` + quoted + `(?:[^:]|$)`), always},
	// define('DB_PASSWORD', '…') and getenv("TOKEN") or "…"
	{lazyPattern(`^["'][\])]?[ \t]*(?:,|\|\||\?[?:]|or|\{)\s*(?:default ?= ?)?` + quoted + `\s*(?:[,;)}]|$|\n)`), func(s site) certainty {
		if !strings.HasSuffix(strings.TrimRight(s.before, `"' `), "(") {
			return never
		}
		return certainIf(s.name == strings.ToUpper(s.name), ifRandom)
	}},
	// <add key="Password" value="…"/>, and a Kubernetes variable's name followed by its value
	{lazyPattern(`^["']?,?\s+["']?value["']?[:=] ?(?:` + quoted + `|` + toEnd + `)`), func(s site) certainty {
		return certainIf(strings.Contains(s.before, "name") || strings.Contains(s.before, "key"), never)
	}},
	// <password>…</password> and <string name="api_key">…</string>
	{lazyPattern(`^"?>([^\s<>]+)</`), func(s site) certainty { return certainIf(strings.HasSuffix(s.before, "<"), ifRandom) }},
	// ${DB_PASSWORD:-…} in a shell, and ${db.password:…} in Spring
	{lazyPattern(`^:[-=]?([^\s{}?+][^\s{}]*)\}`), func(s site) certainty { return certainIf(strings.HasSuffix(s.before, "${"), never) }},
	// Server=db;Pwd=…; and ?token=…
	{lazyPattern(`^=` + word), func(s site) certainty {
		if strings.HasSuffix(s.before, "?") || strings.HasSuffix(s.before, "&") {
			return ifRandom
		}
		return certainIf(strings.HasSuffix(s.before, ";"), never)
	}},
	// A line of an env, INI, properties or YAML file
	{lazyPattern(`^[ \t]*(?::[ \t]|[:?]?=)[ \t]*` + toEnd), func(s site) certainty {
		if s.inProgram {
			return never
		}
		return certainIf(lineOpeners[strings.TrimSpace(s.before)], ifRandom)
	}},
	// docker run -e DB_PASSWORD=… app
	{lazyPattern(`^=` + word), func(s site) certainty {
		if s.inProgram && !strings.ContainsAny(s.before, `"'`) {
			return never
		}
		return certainIf(!s.inProgram && (s.name == strings.ToUpper(s.name) || strings.HasPrefix(s.name, "--")), ifRandom)
	}},
	// --password …, ENV TOKEN … and Redis' requirepass …
	{lazyPattern(`^[ \t]+(?:` + quoted + `|` + word + `)`), func(s site) certainty {
		if strings.HasPrefix(s.name, "--") {
			return ifRandom
		}
		return certainIf(s.before == "ENV " || s.before == "" && (s.name == "requirepass" || s.name == "masterauth"), never)
	}},
	// setPassword("…"), and SQL's WITH PASSWORD '…'
	{lazyPattern(`^[( ]` + quoted), func(s site) certainty {
		return certainIf(s.name == "PASSWORD" || setter().MatchString(s.name), never)
	}},
}

var setter = lazyPattern(`(?i)(?:^|\.)(?:set|with)[^.]*$`)

// lineOpeners may precede a name that starts a setting.
var lineOpeners = map[string]bool{"": true, "-": true, "export": true, "set": true, "ENV": true, "ARG": true}

// phrases are the words, other than a name, that announce a credential.
var phrases = []struct {
	word         string
	pattern      func() *regexp.Regexp
	role         assess.Role
	onlyIfRandom bool
}{
	{"bearer ", lazyPattern(`^([\w.~+/=-]{16,})`), assess.Key, true},
	{"basic ", lazyPattern(`^([A-Za-z0-9+/]{12,}={0,2})(?:["'\\\r\n]|$)`), assess.Password, true},
	{"identified by ", lazyPattern(`^` + quoted), assess.Password, false},
	{"mysql", lazyPattern(`^(?:dump|admin)? (?:[^\n|;]* )?-p(?:` + quoted + `|` + word + `)`), assess.Password, false},
	{"sshpass -p", lazyPattern(`^ ?(?:` + quoted + `|` + word + `)`), assess.Password, false},
}

// nameParts are in every name that assess.RoleOf takes for a credential's.
var nameParts = []string{"pass", "pw", "secret", "token", "key", "auth", "credentials"}

var programExtensions = strings.Fields(`.c .cc .cjs .cpp .cs .cts .dart .ex .exs .go .groovy .h .java .js .jsx .kt .kts .lua .m .mjs .mts
	.php .pl .py .rake .rb .rs .scala .svelte .swift .tf .ts .tsx .vue`)

// namedLiterals finds the values that a credential's name, or one of the phrases, announces.
func namedLiterals(p *piece) (found []literal) {
	lower := lowerASCII(p.text)
	inProgram := slices.Contains(programExtensions, path.Ext(p.path))
	seen := map[span]bool{}
	for _, part := range nameParts {
		occurrences(lower, part, func(end int) {
			if name := nameAround(p.text, end); !seen[name] {
				seen[name] = true
				if l, ok := literalAfter(p.text, name, inProgram); ok {
					found = append(found, l)
				}
			}
		})
	}
	for _, phrase := range phrases {
		occurrences(lower, phrase.word, func(end int) {
			if value, ok := valueAt(phrase.pattern(), p.text, end); ok {
				found = append(found, literal{value, assignmentRule, phrase.role, phrase.onlyIfRandom})
			}
		})
	}
	return found
}

func literalAfter(text string, name span, inProgram bool) (literal, bool) {
	role := assess.RoleOf(text[name.start:name.end])
	if role != assess.Password && role != assess.Key {
		return literal{}, false
	}
	before := text[max(0, name.start-nameBytes):name.start]
	s := site{name: text[name.start:name.end], before: before[strings.LastIndexAny(before, "\r\n")+1:], inProgram: inProgram}
	if strings.HasSuffix(s.before, "/") && !strings.HasSuffix(s.before, "//") || strings.HasSuffix(s.before, "/:") && s.name[0] != '_' {
		return literal{}, false // It is a route or a file. A comment or a line of .npmrc may start so too.
	}
	for _, form := range forms {
		sure := form.at(s)
		if sure == never {
			continue
		}
		if value, ok := valueAt(form.pattern(), text, name.end); ok {
			l := literal{value, assignmentRule, role, sure == ifRandom || vagueName().MatchString(s.name)}
			return l, !schemePrefix().MatchString(text[value.start:value.end]) && !liesBetweenStrings(text, s, value)
		}
	}
	return literal{}, false
}

var (
	// Settings with such names are mostly switches, as in "credentials: same-origin", and PW is also Palau.
	vagueName = lazyPattern(`(?i)(?:auth|authorization|credentials|^pw)$`)
	// The phrases find what follows a scheme.
	schemePrefix = lazyPattern(`^(?i:bearer|basic) `)
)

// liesBetweenStrings reports whether the value's opening quote in fact closes a string, as in ask("Password:", x, "y").
func liesBetweenStrings(text string, s site, value span) bool {
	quote := text[value.start-1]
	return (quote == '"' || quote == '\'') && strings.IndexByte(s.before, quote) >= 0 && strings.IndexByte(",;)}+. ", text[value.start]) >= 0
}

const nameBytes = 60

// nameAround returns the name that the position is in or ends.
func nameAround(text string, at int) span {
	inName := func(c byte) bool {
		return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '.' || c == '-'
	}
	name := span{at, at}
	for name.start > max(0, at-nameBytes) && inName(text[name.start-1]) {
		name.start--
	}
	for name.end < min(len(text), at+nameBytes) && inName(text[name.end]) {
		name.end++
	}
	return name
}

// lowerASCII keeps every byte in its place, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if c >= 'A' && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return string(lower)
}
