package lockfile

import (
	"encoding/json"
	"go/version"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/mod/modfile"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/sbom"
)

// decodeJSON leaves errors to Syft. What it could read is still true.
func decodeJSON(tree Tree, name string, into any) { _ = json.Unmarshal([]byte(tree.Text(name)), into) }

func relationOf(direct bool) finding.Relation {
	if direct {
		return finding.Direct
	}
	return finding.Indirect
}

// maxPlatforms bounds the builds of one gem that another is said to need.
const maxPlatforms = 32

// readBundler goes by indentation: two spaces for what the project asks for, four for a gem and six for its needs.
func readBundler(tree Tree, name string) (entries []*entry) {
	project, section := newProject(), ""
	builds, wants := map[string][]*entry{}, map[*entry][]string{}
	for line := range strings.Lines(tree.Text(name)) {
		gem, version, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch indent := len(line) - len(strings.TrimLeft(line, " ")); {
		case indent == 0:
			section = gem
		case indent == 2 && section == "DEPENDENCIES":
			wants[project] = append(wants[project], strings.TrimSuffix(gem, "!"))
		case indent == 4:
			e := &entry{Package: Package{gem, strings.Trim(version, "()")}}
			e.Origin = map[string]sbom.Origin{"PATH": sbom.Local, "GIT": sbom.Git}[section]
			builds[gem], entries = append(builds[gem], e), append(entries, e)
		case indent == 6 && len(entries) > 0:
			wants[entries[len(entries)-1]] = append(wants[entries[len(entries)-1]], gem)
		}
	}
	for e, names := range wants {
		for _, name := range names {
			e.needs = append(e.needs, builds[name][:min(len(builds[name]), maxPlatforms)]...)
		}
	}
	return append(entries, project)
}

func readComposer(tree Tree, name string) (entries []*entry) {
	type composerPackage struct {
		Name, Version string
		Dist          struct{ Type string }
		Require       map[string]any
		RequireDev    map[string]any `json:"require-dev"`
	}
	var lock struct {
		Packages    []composerPackage
		Development []composerPackage `json:"packages-dev"`
	}
	var manifest composerPackage
	decodeJSON(tree, name, &lock)
	decodeJSON(tree, beside(name, "composer.json"), &manifest)
	known, packages := byName{}, slices.Concat(lock.Packages, lock.Development)
	for i, p := range packages {
		e := &entry{Package: Package{p.Name, p.Version}, Place: sbom.Place{Development: i >= len(lock.Packages)}}
		if p.Dist.Type == "path" {
			e.Origin = sbom.Local
		}
		known.add(e)
		entries = append(entries, e)
	}
	resolve := func(needs map[string]any) (resolved []*entry) {
		for name := range needs {
			resolved = append(resolved, known.find(name, ""))
		}
		return resolved
	}
	for i, p := range packages {
		entries[i].needs = resolve(p.Require)
	}
	project := newProject()
	// The lock file says what is for development. The graph cannot, since it lacks the packages that others provide.
	project.needs = append(resolve(manifest.Require), resolve(manifest.RequireDev)...)
	return append(entries, project)
}

func readPipfile(tree Tree, name string) (entries []*entry) {
	var lock struct {
		Default, Develop map[string]struct{ Version string }
	}
	var manifest struct {
		Packages    map[string]any
		Development map[string]any `toml:"dev-packages"`
	}
	decodeJSON(tree, name, &lock)
	decodeTOML(tree, beside(name, "Pipfile"), &manifest)
	direct := map[string]bool{}
	for _, needs := range []map[string]any{manifest.Packages, manifest.Development} {
		for name := range needs {
			direct[foldName(name)] = true
		}
	}
	for n, packages := range []map[string]struct{ Version string }{lock.Default, lock.Develop} {
		for name, p := range packages {
			e := &entry{Package: Package{name, strings.TrimPrefix(p.Version, "==")}, Place: sbom.Place{Development: n == 1}}
			if len(direct) > 0 {
				e.Relation = relationOf(direct[foldName(name)])
			}
			entries = append(entries, e)
		}
	}
	return entries
}

func readPub(tree Tree, name string) (entries []*entry) {
	var lock struct {
		Packages map[string]struct{ Dependency, Source, Version string }
	}
	_ = yaml.Unmarshal([]byte(tree.Text(name)), &lock) // What it could read is still true.
	for name, p := range lock.Packages {
		entries = append(entries, &entry{Package: Package{name, p.Version}, Place: sbom.Place{
			Relation: relationOf(strings.HasPrefix(p.Dependency, "direct")), Development: p.Dependency == "direct dev",
			Origin: map[string]sbom.Origin{"path": sbom.Local, "git": sbom.Git}[p.Source],
		}})
	}
	return entries
}

func readNuGet(tree Tree, name string) (entries []*entry) {
	var lock struct {
		Dependencies map[string]map[string]struct{ Type, Resolved string }
	}
	decodeJSON(tree, name, &lock)
	for _, framework := range lock.Dependencies {
		for name, p := range framework {
			entries = append(entries, &entry{Package: Package{name, p.Resolved}, Place: sbom.Place{Relation: relationOf(p.Type == "Direct")}})
		}
	}
	return entries
}

func readGoMod(tree Tree, name string) (entries []*entry) {
	parsed, err := modfile.Parse("go.mod", []byte(tree.Text(name)), nil)
	if err != nil {
		return nil
	}
	for _, require := range parsed.Require {
		place := sbom.Place{Line: int32(require.Syntax.Start.Line), Relation: relationOf(!require.Indirect)}
		entries = append(entries, &entry{Package: Package{require.Mod.Path, require.Mod.Version}, Place: place})
	}
	library := &entry{Package: Package{Name: "stdlib", Version: StandardLibrary(parsed)}}
	if hasToolchain(parsed) {
		library.Line = int32(parsed.Toolchain.Syntax.Start.Line)
	} else if parsed.Go != nil {
		library.Line, library.Origin = int32(parsed.Go.Syntax.Start.Line), sbom.LowestVersion
	}
	return append(entries, library)
}

func hasToolchain(parsed *modfile.File) bool {
	return parsed.Toolchain != nil && strings.HasPrefix(parsed.Toolchain.Name, "go")
}

// StandardLibrary returns its version by the toolchain line, or else the go line, as osv-scanner does.
func StandardLibrary(parsed *modfile.File) (release string) {
	if hasToolchain(parsed) {
		release, _, _ = strings.Cut(strings.TrimPrefix(parsed.Toolchain.Name, "go"), "-")
	} else if parsed.Go != nil {
		release = parsed.Go.Version
	}
	// "go 1.23" names a language version and no release, so it stands for the last patch, as in osv-scanner.
	if version.Lang("go"+release) == "go"+release {
		release += ".99"
	}
	return release
}
