package manifest

import (
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"vaglio/internal/scanner/engine/task"
)

var (
	// requirement follows PEP 508: a name, extras, then constraints or a URL, then a marker.
	requirement   = task.LazyPattern(`^([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*(\(?[<>=!~][^;]*|@\s*\S+)?\s*(;.*)?$`)
	pipOptions    = task.LazyPattern(`\s--?[a-z].*`)
	remoteProject = task.LazyPattern(`^(?:\w+\+)?(?:https?|git|ssh)(?:://|@)(?:.*[#&]egg=([\w.-]+))?`)
	pythonExact   = task.LazyPattern(`^\(?===?\s*([\w.!+-]+)\s*\)?$`)
	poetryExact   = task.LazyPattern(`^={0,2}\s*(\d[\w.!+-]*)$`)
	nameSeparator = task.LazyPattern(`[-_.]+`)

	setupKeyword = task.LazyPattern(`\b(install_requires|extras_require|tests_require)["']?\s*[=:]\s*`)
	setupLiteral = task.LazyPattern(`^[\[({](?:\s|,|:|#.*|"[^"\n]*"|'[^'\n]*'|[\[(](?:\s|,|#.*|"[^"\n]*"|'[^'\n]*')*[\])])*[\])}]\s*[,)}\n]`)
	setupString  = task.LazyPattern(`#.*|(?:"([^"\n]*)"|'([^'\n]*)')(\s*:)?`)
	cfgRequires  = task.LazyPattern(`(?m)^install_requires\s*[=:](.*(?:\n(?:[ \t#].*)?)*)`)
)

// PythonName is a package's name in the one spelling of PEP 503.
func PythonName(name string) string {
	return strings.ToLower(nameSeparator().ReplaceAllString(name, "-"))
}

// addRequirement adds what one line asks for. Local folders and lines of prose ask for nothing.
func (m *Manifest) addRequirement(line string, conditional bool) {
	line = strings.TrimSpace(pipOptions().ReplaceAllString(line, ""))
	if remote := remoteProject().FindStringSubmatch(line); remote != nil {
		if remote[1] == "" {
			remote[1] = "unnamed-url"
		}
		m.Dependencies = append(m.Dependencies, Dependency{PythonName(remote[1]), "", conditional})
	} else if parts := requirement().FindStringSubmatch(line); parts != nil && !strings.Contains(parts[2], "file:") {
		m.Dependencies = append(m.Dependencies, Dependency{PythonName(parts[1]), exact(pythonExact, parts[2]), conditional || parts[3] != ""})
	}
}

func (m *Manifest) addRequirements(list any, conditional bool) {
	entries, _ := list.([]any)
	for _, entry := range entries {
		line, _ := entry.(string)
		m.addRequirement(line, conditional)
	}
}

// addPythonTable adds the dependencies of Poetry and Pipenv, which map names to constraints.
func (m *Manifest) addPythonTable(dependencies table, conditional bool) {
	for name, entry := range dependencies {
		if constraint, details := constraintOf(entry); name != "python" && details["path"] == nil {
			m.Dependencies = append(m.Dependencies, Dependency{PythonName(name), exact(poetryExact, constraint), conditional || details != nil})
		}
	}
}

func readRequirements(r *reader, m *Manifest) error {
	for line := range strings.Lines(r.RequirementsText(m.Path)) {
		m.addRequirement(line, false)
	}
	return nil
}

func readPyproject(r *reader, m *Manifest) error {
	var file table
	err := toml.Unmarshal([]byte(r.Text(m.Path)), &file)
	m.addRequirements(tableAt(file, "project")["dependencies"], false)
	m.addRequirements(tableAt(file, "tool", "uv")["dev-dependencies"], true)
	for _, groups := range []table{tableAt(file, "project", "optional-dependencies"), tableAt(file, "dependency-groups"), tableAt(file, "tool", "pdm", "dev-dependencies")} {
		for _, group := range groups {
			m.addRequirements(group, true)
		}
	}
	poetry := tableAt(file, "tool", "poetry")
	m.addPythonTable(tableAt(poetry, "dependencies"), false)
	m.addPythonTable(tableAt(poetry, "dev-dependencies"), true)
	for group := range tableAt(poetry, "group") {
		m.addPythonTable(tableAt(poetry, "group", group, "dependencies"), true)
	}
	dynamic, _ := tableAt(file, "project")["dynamic"].([]any)
	for _, field := range dynamic {
		m.Computed = m.Computed || field == "dependencies"
	}
	return err
}

func readPipfile(r *reader, m *Manifest) error {
	var file table
	err := toml.Unmarshal([]byte(r.Text(m.Path)), &file)
	for section := range file {
		// Any other section is a category of packages.
		if section != "source" && section != "requires" && section != "scripts" && section != "pipenv" {
			m.addPythonTable(tableAt(file, section), section != "packages")
		}
	}
	return err
}

func readPylock(r *reader, m *Manifest) error {
	var file struct {
		Packages []struct {
			Name, Version string
			Directory     table
		}
	}
	err := toml.Unmarshal([]byte(r.Text(m.Path)), &file)
	for _, p := range file.Packages {
		if p.Directory == nil {
			m.add(PythonName(p.Name), p.Version)
		}
	}
	return err
}

// readSetupPy reads the lists that are written out. Anything else is computed when the script runs.
func readSetupPy(r *reader, m *Manifest) error {
	script := r.Text(m.Path)
	for _, at := range setupKeyword().FindAllStringSubmatchIndex(script, -1) {
		literal := setupLiteral().FindString(script[at[1]:])
		m.Computed = m.Computed || literal == ""
		for _, text := range setupString().FindAllStringSubmatch(literal, -1) {
			if isKey := text[3] != ""; !isKey {
				m.addRequirement(text[1]+text[2], script[at[2]:at[3]] != "install_requires")
			}
		}
	}
	return nil
}

func readSetupCfg(r *reader, m *Manifest) error {
	for _, match := range cfgRequires().FindAllStringSubmatch(r.Text(m.Path), -1) {
		m.Computed = m.Computed || strings.HasPrefix(strings.TrimSpace(match[1]), "file:")
		for line := range strings.Lines(match[1]) {
			line, _, _ = strings.Cut(line, "#")
			m.addRequirement(line, false)
		}
	}
	return nil
}

// readCondaEnvironment reads what the environment installs with pip. OSV has no advisories for conda's own packages.
func readCondaEnvironment(r *reader, m *Manifest) error {
	var file struct{ Dependencies []any }
	_ = yaml.Unmarshal([]byte(r.Text(m.Path)), &file) // Other tools use this name too, for files of other shapes.
	for _, entry := range file.Dependencies {
		section, _ := entry.(table)
		m.addRequirements(section["pip"], false)
	}
	return nil
}
