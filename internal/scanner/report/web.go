package report

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/internal/redact"
)

// unnamedSite is the target of a web scan that names no site.
const unnamedSite = "web"

// webRequest is the request that showed a flaw in a running application. Its headers and bodies are never read.
type webRequest struct{ url, method, parameter, evidence string }

// identify gives the draft the request's URL as its path, and identifies it by method and parameter.
func (r webRequest) identify(s *reading, draft *finding.Draft, title string) {
	draft.Category, draft.Path = finding.Code, s.webPath(r.url)
	parameter := maskWords(withoutSecrets(r.parameter), false)
	draft.Content, draft.Message = "web:"+r.method+" "+parameter, title
	if place := joinTexts(" ", r.method, draft.Path); place != "" {
		draft.Message += " at " + place
	}
	if parameter != "" {
		draft.Message += ", in " + parameter
	}
	if !namesCredential(r.parameter) { // The evidence is then often its bare value.
		draft.Snippet = maskEvidence(r.evidence)
	}
}

// splitURL returns the parts of a URL without user, query, fragment and path parameters such as ";jsessionid=".
// It takes what url.Parse refuses, since a scanner's requests are malformed on purpose.
func splitURL(address string) (scheme, host, path string) {
	if end := strings.IndexAny(address, "?#;"); end >= 0 {
		address = address[:end]
	}
	scheme, rest, found := strings.Cut(address, "://")
	if !found {
		return "", "", strings.TrimLeft(address, "/")
	}
	host, path, _ = strings.Cut(rest, "/")
	return strings.ToLower(scheme), strings.ToLower(host[strings.LastIndexByte(host, '@')+1:]), path
}

var pathEscaper = strings.NewReplacer(`\`, "%5C", "..", "%2E%2E")

// webPath is a URL without what may be secret or changes with each build.
func (s *reading) webPath(address string) string {
	scheme, host, path := splitURL(withoutSecrets(address))
	path = maskWords(path, false)
	if scheme != "" {
		path = scheme + "://" + s.stableHost(host) + "/" + path
	}
	return strings.TrimLeft(pathEscaper.Replace(path), "/")
}

// siteTarget names the site of a URL.
func (s *reading) siteTarget(address string) string {
	_, host, _ := splitURL(withoutSecrets(address))
	return strings.TrimSuffix(unnamedSite+":"+s.stableHost(host), ":")
}

// dockerBridge is where Docker gives a container whichever address is free.
var dockerBridge = netip.MustParsePrefix("172.17.0.0/16")

// stableHost removes from a host and port what a job made up, such as the number in a review app's name.
func (s *reading) stableHost(hostAndPort string) string {
	const firstEphemeralPort = 32768
	if stable, known := s.hosts[hostAndPort]; known {
		return stable
	}
	host, port, err := net.SplitHostPort(hostAndPort)
	if err != nil {
		host = strings.Trim(hostAndPort, "[]")
	}
	if address, err := netip.ParseAddr(host); err != nil {
		host = cmp.Or(strings.Trim(stableName(host), "."), "localhost")
	} else if address.IsLoopback() || dockerBridge.Contains(address) {
		host = "localhost"
	}
	switch number := parseOrdinal(port); {
	case hostAndPort == "":
		host = ""
	case number > 0 && number != 80 && number != 443 && number < firstEphemeralPort:
		host = net.JoinHostPort(host, port)
	}
	s.hosts.remember(hostAndPort, host)
	return host
}

// maskEvidence hides what may be a cookie, a token or personal data in a piece of a request or response.
// A session's id has no shape that redaction knows, so this errs on the side of hiding.
func maskEvidence(evidence string) string {
	lines := make([]string, 0, 4)
	for line := range strings.Lines(evidence) {
		lines = append(lines, maskWords(line, true))
	}
	return strings.TrimSpace(strings.Join(lines, ""))
}

// maskWords hides each word that looks made up by a machine. With strict, it also hides shorter ones,
// mail addresses, values after "=", and the rest of the text after the name of a credential.
func maskWords(text string, strict bool) string {
	// masked is the result for the text up to copied. It stays empty, and costs nothing, while there is nothing to hide.
	var masked []byte
	copied := 0
	for end := 0; end < len(text); {
		start := end
		for end < len(text) && isInWebWord(text[end]) {
			end++
		}
		if start == end {
			end++
			continue
		}
		word, rest := text[start:end], text[end:]
		if isOpaque(word, strict) || strict && (strings.HasSuffix(text[:start], "=") || strings.Contains(word, "@")) {
			masked, copied = append(append(slices.Grow(masked, len(text)-copied), text[copied:start]...), redact.Mark...), end
		}
		if strict && namesCredential(word) && slices.ContainsFunc([]byte(rest), isInWebWord) {
			value := len(text) - len(strings.TrimLeft(rest, `:="' `))
			return string(masked) + text[copied:value] + redact.Mark + "\n"
		}
	}
	return string(masked) + text[copied:]
}

// isInWebWord is true for every byte of a character beyond ASCII.
func isInWebWord(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || isDigit(c) || c > 127 || c == '_' || c == '-' || c == '+' || c == '%' || c == '@'
}

// isOpaque reports whether a word is long and has the digits or capitals of a random one.
func isOpaque(word string, strict bool) bool {
	digits, capitals := 0, 0
	for _, c := range []byte(word) {
		if isDigit(c) {
			digits++
		} else if c >= 'A' && c <= 'Z' {
			capitals++
		}
	}
	if strict {
		return digits >= 4 || len(word) >= 8 && digits > 0 || len(word) >= 16 && !strings.Contains(word, "-") || capitals >= 8
	}
	return len(word) >= 16 && (digits >= 4 || capitals >= 6)
}

var credentialNames = []string{"cookie", "auth", "bearer", "token", "sess", "secret", "passw", "pwd", "key", "csrf", "xsrf", "jwt"}

func namesCredential(name string) bool {
	name = strings.ToLower(name)
	for _, part := range credentialNames {
		if len(part) <= len(name) && strings.Contains(name, part) {
			return true
		}
	}
	return strings.HasSuffix(name, "sid")
}
