package sbom

import (
	"net/url"
	"regexp"
	"strings"
	"sync"

	"vaglio/internal/redact"
)

// maxText bounds every text of a document, in bytes.
const maxText = 1000

// scrubber cleans the texts of one document.
type scrubber struct {
	// reported may be nil.
	reported func(string) string
	rules    *redact.Redactor
	roots    roots
	// rooted says that the caller knew where the project was.
	rooted bool
}

func newScrubber(options Options, subject *component) *scrubber {
	s := &scrubber{reported: options.Redact, rules: redact.New(nil), roots: newRoots(options.HostPaths...)}
	s.rooted = len(s.roots) > 0
	if subject != nil && isAbsolute(string(subject.Name)) {
		// Syft and Trivy name the subject after the folder that they scanned.
		s.roots = append(s.roots, newRoots(string(subject.Name))...)
	}
	return s
}

// text returns a bounded text that another scrubbing would leave alone, which is what Verify asks.
func (s *scrubber) text(t text) text { return settle(t, s.once) }

// settle cleans until nothing changes. One step can uncover work for another, as when a cut leaves half a URL.
func settle(t text, once func(string) string) text {
	value := string(t)
	for range 5 {
		clean := once(value)
		if clean == value {
			return text(clean)
		}
		value = clean
	}
	return redact.Mark
}

func (s *scrubber) once(value string) string {
	if value == "" {
		return ""
	}
	value = s.strip(strings.ReplaceAll(strings.ToValidUTF8(value, "\ufffd"), "\x00", "\ufffd"))
	if decoded := unescape(value); decoded != value {
		if clean := s.strip(decoded); clean != decoded {
			value = clean
		}
	}
	return bounded(value)
}

func bounded(value string) string {
	if len(value) > maxText {
		return strings.ToValidUTF8(value[:maxText], "")
	}
	return value
}

// unescape undoes percent-encoding, and leaves a lone percent sign as it is.
func unescape(value string) string {
	if !strings.Contains(value, "%") {
		return value
	}
	return percentEscape().ReplaceAllStringFunc(value, func(escape string) string {
		decoded, _ := url.PathUnescape(escape)
		return decoded
	})
}

var percentEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[[:xdigit:]]{2}`) })

// strip redacts before it shortens paths, since a secret may look like a path.
func (s *scrubber) strip(value string) string { return s.roots.stripPaths(s.redact(value)) }

func (s *scrubber) redact(value string) string {
	if s.reported != nil {
		value = s.reported(value)
	}
	return s.rules.Text(bareURLs(value))
}

// bareURLs drops the user and the query of each URL in a text: either may be a credential that looks like nothing.
func bareURLs(value string) string {
	if !strings.Contains(value, "://") || !strings.ContainsAny(value, "@?") {
		return value
	}
	return urlParts().ReplaceAllString(value, "$1$2")
}

var urlParts = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(://)(?:[^\s/?#]*@)?([^\s?#"'<>]*)(?:\?[^\s#"'<>]+)?`)
})

// location returns a project-relative path. Syft writes those with a leading slash.
func (s *scrubber) location(raw text, fromSyft bool) text {
	path := strings.ReplaceAll(s.redact(string(raw)), `\`, "/")
	if relative, ok := s.roots.relative(path); ok {
		path = relative
	} else if fromSyft && !strings.HasPrefix(string(raw), `\\`) && (s.rooted || !isInHome(path)) {
		path = strings.TrimLeft(path, "/")
	}
	if isAbsolute(path) || strings.Contains("/"+path, "/../") {
		path = lastElement(path)
	}
	return s.text(text(strings.TrimPrefix(path, "./")))
}
