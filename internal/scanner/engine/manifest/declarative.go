package manifest

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"vaglio/internal/scanner/engine/task"
)

// The manifests of npm, Composer, Cargo and Pub are plain data.

// table is an object of JSON, TOML or YAML.
type table = map[string]any

// tableAt follows the keys down. It returns nil where they lead to anything but a table.
func tableAt(t table, keys ...string) table {
	for _, key := range keys {
		t, _ = t[key].(table)
	}
	return t
}

func textAt(t table, key string) string {
	text, _ := t[key].(string)
	return text
}

// constraintOf takes a dependency that is written as its constraint, or as a table that holds one.
func constraintOf(entry any) (constraint string, details table) {
	if details, ok := entry.(table); ok {
		return textAt(details, "version"), details
	}
	constraint, _ = entry.(string)
	return constraint, nil
}

const semver = `(\d+\.\d+\.\d+(?:[-+][\w.+-]+)?)`

var (
	npmExact      = task.LazyPattern(`^=?\s*v?` + semver + `$`)
	npmLocal      = task.LazyPattern(`^(workspace:|file:|link:|portal:|\.{0,2}/|~/)`)
	npmAlias      = task.LazyPattern(`^npm:(@?[^@]+)@?(.*)$`)
	composerExact = task.LazyPattern(`^={0,2}\s*(v?\d+(?:\.\d+){0,3}(?:-(?:alpha|beta|RC|rc|p|patch)[.\d]*)?)$`)
	cargoExact    = task.LazyPattern(`^=\s*` + semver + `$`)
	pubExact      = task.LazyPattern(`^` + semver + `$`)
)

func readPackageJSON(r *reader, m *Manifest) error {
	var file table
	err := json.Unmarshal([]byte(r.Text(m.Path)), &file)
	// Peer dependencies are left out: whoever installs the package chooses those.
	for _, section := range []string{"dependencies", "devDependencies", "optionalDependencies"} {
		for name, entry := range tableAt(file, section) {
			constraint, _ := constraintOf(entry)
			if alias := npmAlias().FindStringSubmatch(constraint); alias != nil {
				name, constraint = alias[1], alias[2]
			}
			if !npmLocal().MatchString(constraint) {
				m.Dependencies = append(m.Dependencies, Dependency{name, exact(npmExact, constraint), section == "optionalDependencies" || constraint == "*"})
			}
		}
	}
	return err
}

func readComposer(r *reader, m *Manifest) error {
	var file table
	err := json.Unmarshal([]byte(r.Text(m.Path)), &file)
	for _, section := range []string{"require", "require-dev"} {
		for name, entry := range tableAt(file, section) {
			// A name without a vendor, such as "php" or "ext-json", is the platform.
			if constraint, _ := constraintOf(entry); strings.Contains(name, "/") {
				_, replaced := tableAt(file, "replace")[name]
				m.Dependencies = append(m.Dependencies, Dependency{name, exact(composerExact, constraint), replaced})
			}
		}
	}
	return err
}

func readCargo(r *reader, m *Manifest) error {
	var file table
	err := toml.Unmarshal([]byte(r.Text(m.Path)), &file)
	shared := sharedCrates(r, m.Path, file)
	for _, scope := range append(slices.Collect(maps.Values(tableAt(file, "target"))), file) {
		sections, _ := scope.(table)
		for _, section := range []string{"dependencies", "dev-dependencies", "build-dependencies"} {
			for name, entry := range tableAt(sections, section) {
				constraint, details := constraintOf(entry)
				if details["workspace"] == true {
					constraint, details = constraintOf(shared[name])
				}
				if details["path"] == nil {
					m.add(cmp.Or(textAt(details, "package"), name), exact(cargoExact, constraint))
				}
			}
		}
	}
	return err
}

// sharedCrates returns the dependencies that the nearest workspace declares for its members.
func sharedCrates(r *reader, name string, file table) table {
	for file["workspace"] == nil && path.Dir(name) != "." {
		if name = r.nearest(path.Dir(path.Dir(name)), "Cargo.toml"); name == "" {
			return nil
		}
		file = nil
		_ = toml.Unmarshal([]byte(r.Text(name)), &file) // Its own reading reports an error.
	}
	return tableAt(file, "workspace", "dependencies")
}

func readPubspec(r *reader, m *Manifest) error {
	var file table
	err := yaml.Unmarshal([]byte(r.Text(m.Path)), &file)
	for _, section := range []string{"dependencies", "dev_dependencies"} {
		for name, entry := range tableAt(file, section) {
			if override, ok := tableAt(file, "dependency_overrides")[name]; ok {
				entry = override
			}
			if constraint, details := constraintOf(entry); details["path"] == nil && details["sdk"] == nil {
				m.add(name, exact(pubExact, constraint))
			}
		}
	}
	return err
}
