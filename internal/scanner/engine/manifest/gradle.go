package manifest

import (
	"cmp"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"vaglio/internal/scanner/engine/task"
)

var (
	configuresSubprojects = task.LazyPattern(`\b(subprojects|allprojects)\s*\{`)
	dependenciesBlock     = task.LazyPattern(`\bdependencies\s*\{`)

	gradleCoordinates = task.LazyPattern(`["']([\w.${}-]+:[\w.${}-]+)(?::([^"':@]*))?[^"']*["']`)
	gradleNamedParts  = task.LazyPattern(`group\s*[:=]\s*["']([^"']+)["']\s*,\s*name\s*[:=]\s*["']([^"']+)["'](?:\s*,\s*version\s*[:=]\s*["']([^"']+)["'])?`)
	gradleCatalogUse  = task.LazyPattern(`\blibs\.([\w.]+)`)
	gradleStatement   = task.LazyPattern(`^["\w]+\s*[( ]\s*[^\s{=]`)
	// gradleNoPackage matches what names the build's own parts or its plugins, or refines another dependency.
	gradleNoPackage  = task.LazyPattern(`^(classpath|exclude|because|if|else|def|val)\b|\b(project|files|fileTree|gradleApi|localGroovy)\s*\(|\bprojects\.`)
	gradleAssignment = task.LazyPattern(`(?m)(\w+)\s*=\s*["']([^"'\n]*)["']\s*$`)
	gradleProperty   = task.LazyPattern(`(?m)^\s*([\w.]+)\s*=\s*(\S+)`)
)

func readGradle(r *reader, m *Manifest) error {
	script := slashComment().ReplaceAllString(r.Text(m.Path), "")
	values := gradleValues(r, m.Path, script)
	for line := range strings.Lines(dependencyBlocks(script)) {
		if line = strings.TrimSpace(line); gradleNoPackage().MatchString(line) {
			continue
		}
		before := len(m.Dependencies)
		for _, d := range gradleCoordinates().FindAllStringSubmatch(line, -1) {
			m.addGradle(values, d[1], d[2])
		}
		for _, d := range gradleNamedParts().FindAllStringSubmatch(line, -1) {
			m.addGradle(values, d[1]+":"+d[2], d[3])
		}
		for _, use := range gradleCatalogUse().FindAllStringSubmatch(line, -1) {
			m.Dependencies = append(m.Dependencies, r.catalogOf(m.Path)[use[1]]...)
		}
		m.Computed = m.Computed || len(m.Dependencies) == before && gradleStatement().MatchString(line)
	}
	return nil
}

func (m *Manifest) addGradle(values *properties, name, version string) {
	if expanded := values.expand(name); strings.Contains(expanded, unresolved) {
		m.add(name, "")
	} else {
		m.add(expanded, exact(mavenExact, values.expand(version)))
	}
}

// dependencyBlocks returns what stands between the braces of each "dependencies" block.
func dependencyBlocks(script string) string {
	var blocks strings.Builder
	for at := dependenciesBlock().FindStringIndex(script); at != nil; at = dependenciesBlock().FindStringIndex(script) {
		script = script[at[1]:]
		end := 0
		for depth := 1; end < len(script) && depth > 0; end++ {
			switch script[end] {
			case '{':
				depth++
			case '}':
				depth--
			}
		}
		blocks.WriteString(script[:end] + "\n")
		script = script[end:]
	}
	return blocks.String()
}

// gradleValues has the texts that gradle.properties or the script gives a name. A name with two values stays unknown.
func gradleValues(r *reader, name, script string) *properties {
	assignments := gradleAssignment().FindAllStringSubmatch(script, -1)
	if file := r.nearest(path.Dir(name), "gradle.properties"); file != "" {
		assignments = append(assignments, gradleProperty().FindAllStringSubmatch(r.Text(file), -1)...)
	}
	values := map[string]string{}
	for _, assignment := range assignments {
		key, value := assignment[1], assignment[2]
		if former, set := values[key]; set && former != value {
			value = unresolved
		}
		values[key] = value
	}
	return newProperties(gradleReference, func(key string) (string, bool) {
		value, ok := values[key]
		return value, ok
	})
}

var catalogAccessor = strings.NewReplacer("-", ".", "_", ".")

// catalogOf returns the libraries and bundles of the build's version catalog, by the names that follow "libs.".
func (r *reader) catalogOf(script string) map[string][]Dependency {
	name := r.nearest(path.Dir(script), "gradle/libs.versions.toml")
	if name == "" || r.catalogs[name] != nil {
		return r.catalogs[name]
	}
	var file struct {
		Versions, Libraries table
		Bundles             map[string][]string
	}
	_ = toml.Unmarshal([]byte(r.Text(name)), &file) // What the catalog does not resolve counts as computed.
	catalog := map[string][]Dependency{}
	for alias, entry := range file.Libraries {
		version, details := constraintOf(entry)
		module := cmp.Or(textAt(details, "module"), textAt(details, "group")+":"+textAt(details, "name"))
		if parts := strings.SplitN(version+"::", ":", 4); details == nil {
			module, version = parts[0]+":"+parts[1], parts[2]
		}
		version = cmp.Or(version, textAt(file.Versions, textAt(tableAt(details, "version"), "ref")))
		catalog[catalogAccessor.Replace(alias)] = []Dependency{{Name: module, Version: exact(mavenExact, version)}}
	}
	for bundle, aliases := range file.Bundles {
		key := "bundles." + catalogAccessor.Replace(bundle)
		for _, alias := range aliases {
			if !strings.HasPrefix(alias, "bundles") {
				catalog[key] = append(catalog[key], catalog[catalogAccessor.Replace(alias)]...)
			}
		}
	}
	r.catalogs[name] = catalog
	return catalog
}
