package manifest

import (
	"cmp"
	"strings"

	"vaglio/internal/scanner/engine/task"
)

// These manifests are programs. Their usual declarations are found by pattern.

var (
	hashComment    = task.LazyPattern(`(?m)(^|\s)#.*`)
	percentComment = task.LazyPattern(`%.*`)
	slashComment   = task.LazyPattern(`(?m)(^|\s)(//.*|/\*(?s:.*?)\*/)`)

	gemCall     = task.LazyPattern(`(?m)(?:^\s*gem|[{;]\s*gem|\.add_(?:runtime_|development_)?dependency)[ (]\s*(?:(?:["']|%q<)([\w.-]+)["'>](?:\.freeze)?)?(.*)`)
	gemExact    = task.LazyPattern(`^,\s*\[?["']=?\s*(\d[\w.]*)["']`)
	gemLocal    = task.LazyPattern(`\bpath(:|\s*=>)`)
	podCall     = task.LazyPattern(`(?m)^\s*pod\s+["']([^"']+)["']`)
	swiftRemote = task.LazyPattern(`\.package\s*\([^)]*?url:\s*"(?:\w+://)?(?:[^"/@]*@)?([^"?]+?)(?:\.git)?["?]`)

	mixDependency = task.LazyPattern(`\{\s*:(\w+)\s*,\s*(?:"([\s<>=~]*\d[^"]*)"|@\w+|git:|github:)([^}]*)`)
	mixPackage    = task.LazyPattern(`\bhex:\s*[:"]"?(\w+)`)
	hexExact      = task.LazyPattern(`^(?:==\s*)?` + semver + `$`)
	rebarList     = task.LazyPattern(`\{\s*deps\s*,\s*\[((?:[^\[\]]|\[[^\[\]]*\])*)\]`)
	rebarEntry    = task.LazyPattern(`\{\s*'?(\w+)'?\s*(?:,\s*"([^"]*)")?((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}|(\w+)`)
	rebarPackage  = task.LazyPattern(`\{\s*pkg\s*,\s*'?(\w+)`)

	sbtDependency = task.LazyPattern(`"([\w.-]+)"\s*(%{1,3})\s*"([\w.-]+)"\s*%\s*(?:"([^"]*)")?`)
	scalaVersion  = task.LazyPattern(`scalaVersion\s*:=\s*"(2\.\d+|3)\.`)
)

func readGemfile(r *reader, m *Manifest) error {
	for _, call := range gemCall().FindAllStringSubmatch(hashComment().ReplaceAllString(r.Text(m.Path), ""), -1) {
		if name, arguments := call[1], call[2]; name == "" {
			m.Computed = true
		} else if !gemLocal().MatchString(arguments) {
			m.add(name, exact(gemExact, arguments))
		}
	}
	return nil
}

func readPodfile(r *reader, m *Manifest) error {
	for _, call := range podCall().FindAllStringSubmatch(r.Text(m.Path), -1) {
		m.add(call[1], "")
	}
	return nil
}

func readSwift(r *reader, m *Manifest) error {
	for _, call := range swiftRemote().FindAllStringSubmatch(slashComment().ReplaceAllString(r.Text(m.Path), ""), -1) {
		m.add(call[1], "")
	}
	return nil
}

func readMix(r *reader, m *Manifest) error {
	for _, entry := range mixDependency().FindAllStringSubmatch(hashComment().ReplaceAllString(r.Text(m.Path), ""), -1) {
		if options := entry[3]; !strings.Contains(options, "path:") && !strings.Contains(options, "in_umbrella:") {
			m.add(cmp.Or(exact(mixPackage, options), entry[1]), exact(hexExact, entry[2]))
		}
	}
	return nil
}

func readRebar(r *reader, m *Manifest) error {
	for _, list := range rebarList().FindAllStringSubmatch(percentComment().ReplaceAllString(r.Text(m.Path), ""), -1) {
		for _, entry := range rebarEntry().FindAllStringSubmatch(list[1], -1) {
			m.add(cmp.Or(exact(rebarPackage, entry[3]), entry[1], entry[4]), exact(hexExact, entry[2]))
		}
	}
	return nil
}

func readSbt(r *reader, m *Manifest) error {
	script := slashComment().ReplaceAllString(r.Text(m.Path), "")
	scala := exact(scalaVersion, script)
	for _, d := range sbtDependency().FindAllStringSubmatch(script, -1) {
		name, version := d[1]+":"+d[3], exact(mavenExact, d[4])
		// "%%" appends Scala's version to the artifact's name, and "%%%" the platform's as well.
		if d[2] == "%%" && scala != "" {
			name += "_" + scala
		} else if d[2] != "%" {
			version = ""
		}
		m.add(name, version)
	}
	m.Computed = strings.Contains(script, "libraryDependencies")
	return nil
}
