package osv

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/google/osv-scalibr/semantic"
)

const maxVersionBytes = 256

// The semantic package gives any text a place in the order, "^1.2" and "latest" too, so
// these patterns decide first what is a version at all.
var (
	semanticVersion = matcher(`^v?\d+(\.\d+){0,2}([-+][\w.+-]+)?$`)
	actionVersion   = matcher(`^v?\d{1,6}(\.\d+){0,2}(-[\w.-]+)?$`)
	nugetVersion    = matcher(`^v?\d+(\.\d+){0,3}([-+][\w.+-]+)?$`)
	systemVersion   = matcher(`^\d[\w.+~^:-]*$`)
	gemVersion      = matcher(`^\d+(\.[0-9A-Za-z]+)*(-[0-9A-Za-z.-]+)?$`)
	mavenVersion    = matcher(`^[\w.-]*\d([\w.+-]*\w)?$`)
	composerVersion = matcher(`^\d+(\.\d+)*([._-]?(beta|b|rc|alpha|a|patch|pl|p)([.-]?\d+)*)?([.-]?dev)?$`)
	pythonVersion   = matcher(`(?i)^v?(\d+!)?\d+(\.\d+)*([._-]?(a|b|c|rc|alpha|beta|pre|preview)[._-]?\d*)?` +
		`(-\d+|[._-]?(post|rev|r)[._-]?\d*)?([._-]?dev[._-]?\d*)?$`)

	goToolchain  = lazyPattern(`^(?:go|v)?(1\.\d+)(\.\d+)?(?:(beta|rc)(\d+))?(?:[ -]X:.*)?$`)
	gemPlatform  = lazyPattern(`-(x86|x64|i[3-6]86|arm|aarch64|universal|java|jruby|mingw|mswin|powerpc|ppc|s390|riscv).*$`)
	leadingParts = lazyPattern(`^\d+(\.\d+)*`)
)

type lazyRegexp = func() *regexp.Regexp

func lazyPattern(pattern string) lazyRegexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func matcher(pattern string) func(string) bool {
	compiled := lazyPattern(pattern)
	return func(version string) bool { return len(version) <= maxVersionBytes && compiled().MatchString(version) }
}

// goRelease rewrites a toolchain's name, such as go1.21rc2, as the Go database does: 1.21.0-rc.2.
func goRelease(version string) string {
	parts := goToolchain().FindStringSubmatch(version)
	if parts == nil {
		return version
	}
	version = parts[1] + cmp.Or(parts[2], ".0")
	if parts[3] != "" {
		version += "-" + parts[3] + "." + parts[4]
	}
	return version
}

// latestUnderTag stands for the release that a moving tag such as v4 or v4.1 points to: the last of its line.
func latestUnderTag(tag string) string {
	if !actionVersion(tag) || strings.Contains(tag, "-") {
		return tag
	}
	return tag + strings.Repeat(".99999", 2-strings.Count(tag, "."))
}

// pythonRelease drops the local label: 2.0.0+cpu is a build of 2.0.0.
func pythonRelease(version string) string {
	version, _, _ = strings.Cut(version, "+")
	return version
}

// gemRelease drops the platform that Gemfile.lock appends, which would read as a pre-release.
func gemRelease(version string) string { return gemPlatform().ReplaceAllString(version, "") }

// composerRelease pads to four numbers as Composer does, so that 1.2 equals 1.2.0.
func composerRelease(version string) string {
	version, _, _ = strings.Cut(strings.TrimPrefix(strings.ToLower(version), "v"), "+")
	numbers := leadingParts().FindString(version)
	if numbers == "" {
		return version
	}
	return numbers + strings.Repeat(".0", max(0, 3-strings.Count(numbers, "."))) + version[len(numbers):]
}

// order compares one ecosystem's versions, parsing each once. It keeps the first error.
type order struct {
	registry *registry
	parsed   map[string]semantic.Version
	err      error
}

func newOrder(e *registry) *order {
	return &order{registry: e, parsed: map[string]semantic.Version{}}
}

func (o *order) parse(text string) semantic.Version {
	version, ok := o.parsed[text]
	if !ok {
		var err error
		version, err = semantic.Parse(o.registry.normalise(text), o.registry.orderName())
		o.parsed[text], o.err = version, cmp.Or(o.err, err)
	}
	return version
}

func (o *order) compare(a, b string) int {
	x, y := o.parse(a), o.parse(b)
	if o.err != nil {
		return 0
	}
	var result int
	result, o.err = x.Compare(y)
	return result
}
