package lockfile

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"vaglio/internal/scanner/sbom"
)

const installFolder = "node_modules/"

// npmPackage is a package.json, or an entry of a package-lock.json.
type npmPackage struct {
	Name, Version, Resolved string
	Dev, Link               bool
	Workspaces              any

	Dependencies, OptionalDependencies, PeerDependencies, DevDependencies map[string]string
}

// link gives the entry its needs. resolve returns nil for one that is not installed.
func (p *npmPackage) link(e *entry, resolve func(name, wanted string) *entry) {
	for _, needs := range []map[string]string{p.Dependencies, p.OptionalDependencies, p.PeerDependencies} {
		for name, wanted := range needs {
			e.needs = append(e.needs, resolve(name, wanted))
		}
	}
	for name, wanted := range p.DevDependencies {
		e.developmentNeeds = append(e.developmentNeeds, resolve(name, wanted))
	}
}

// npmOldPackage is an entry in version 1 of the format, which nests them as the folders are.
type npmOldPackage struct {
	Version, Resolved string
	Dev               bool
	Requires          map[string]string
	Dependencies      map[string]npmOldPackage
}

func flattenNPM(folder string, nested map[string]npmOldPackage, packages map[string]npmPackage) {
	for name, old := range nested {
		key := folder + installFolder + name
		packages[key] = npmPackage{Version: old.Version, Resolved: cmp.Or(old.Resolved, old.Version), Dev: old.Dev, Dependencies: old.Requires}
		flattenNPM(key+"/", old.Dependencies, packages)
	}
}

func readNPM(tree Tree, name string) (entries []*entry) {
	var lock struct {
		Packages     map[string]npmPackage
		Dependencies map[string]npmOldPackage
	}
	_ = json.Unmarshal([]byte(tree.Text(name)), &lock) // What it could read is still true.
	if lock.Packages == nil {
		lock.Packages = map[string]npmPackage{"": readPackageJSON(tree, beside(name, "package.json"))}
		flattenNPM("", lock.Dependencies, lock.Packages)
	}
	byFolder := map[string]*entry{}
	for _, folder := range slices.Sorted(maps.Keys(lock.Packages)) {
		p, at := lock.Packages[folder], strings.LastIndex(folder, installFolder)
		e := &entry{Package: Package{cmp.Or(p.Name, folder), p.Version}, Place: sbom.Place{Origin: sbom.Local, Development: p.Dev}}
		if at >= 0 {
			e.Name = cmp.Or(p.Name, folder[at+len(installFolder):])
		}
		if at >= 0 && !p.Link {
			e.Origin = originOf(p.Resolved)
		}
		byFolder[folder], entries = e, append(entries, e)
	}
	for folder, p := range lock.Packages {
		// Node looks for a package in the folder's own node_modules, and then in each one above.
		p.link(byFolder[folder], func(name, _ string) *entry {
			for from := folder; ; from = path.Dir(from) {
				if found := byFolder[path.Join(from, installFolder, name)]; found != nil || from == path.Dir(from) {
					return found
				}
			}
		})
	}
	return entries
}

func readPackageJSON(tree Tree, name string) (p npmPackage) {
	_ = json.Unmarshal([]byte(tree.Text(name)), &p) // The reader of manifests reports a broken one.
	return p
}

// splitDescriptor parts "name@range". A name may itself begin with @.
func splitDescriptor(descriptor string) (name, wanted string) {
	if at := strings.IndexByte(descriptor[min(1, len(descriptor)):], '@'); at >= 0 {
		return descriptor[:at+1], descriptor[at+2:]
	}
	return descriptor, ""
}

// readYarn reads both of Yarn's formats, which differ in little more than a colon after each key.
func readYarn(tree Tree, name string) (entries []*entry) {
	byDescriptor, wants := map[string]*entry{}, map[*entry]map[string]string{}
	e, section := &entry{}, ""
	for line := range strings.Lines(tree.Text(name)) {
		text := strings.TrimSpace(line)
		key, value, _ := strings.Cut(text, " ")
		key, value = strings.Trim(key, `":`), strings.Trim(value, `" `)
		switch indent := len(line) - len(strings.TrimLeft(line, " ")); {
		case text == "" || text[0] == '#':
		case indent == 0:
			e = &entry{}
			entries, wants[e] = append(entries, e), map[string]string{}
			for descriptor := range strings.SplitSeq(strings.TrimSuffix(text, ":"), ", ") {
				descriptor = strings.Trim(descriptor, `"`)
				name, wanted := splitDescriptor(descriptor)
				byDescriptor[descriptor], e.Name, e.Origin = e, name, originOf(wanted)
			}
		case indent > 2 && wants[e] != nil && (section == "dependencies" || section == "optionalDependencies"):
			wants[e][key] = value
		case indent > 2:
		case key == "version":
			e.Version = value
		case key == "resolved":
			e.Origin = cmp.Or(e.Origin, originOf(value))
		case key == "resolution":
			_, address := splitDescriptor(value)
			e.Origin = originOf(address)
		default:
			section = key
		}
	}
	resolve := func(name, wanted string) *entry {
		return cmp.Or(byDescriptor[name+"@"+wanted], byDescriptor[name+"@npm:"+wanted])
	}
	for _, e := range entries {
		// A workspace's entry mixes in its development dependencies, which its package.json keeps apart.
		if e.Origin != sbom.Local {
			(&npmPackage{Dependencies: wants[e]}).link(e, resolve)
		}
	}
	for _, manifest := range workspaceManifests(tree, name) {
		project := newProject()
		manifest.link(project, resolve)
		entries = append(entries, project)
	}
	return entries
}

// workspaceManifests returns the package.json beside a lock file and, if that has workspaces, all those below it.
func workspaceManifests(tree Tree, lock string) []npmPackage {
	root := beside(lock, "package.json")
	manifests := []npmPackage{readPackageJSON(tree, root)}
	folder, _ := path.Split(lock)
	first, _ := slices.BinarySearch(tree.Names, folder)
	for _, name := range tree.Names[first:] {
		if manifests[0].Workspaces == nil || !strings.HasPrefix(name, folder) {
			break
		}
		if name != root && path.Base(name) == "package.json" && !strings.Contains(name, installFolder) {
			manifests = append(manifests, readPackageJSON(tree, name))
		}
	}
	return manifests
}

// pnpmNeeds has, by name, a version or an object with one.
type pnpmNeeds struct {
	Dependencies map[string]any `yaml:"dependencies"`
	Optional     map[string]any `yaml:"optionalDependencies"`
	Development  map[string]any `yaml:"devDependencies"`
}

// readPNPM reads versions 6 and 9 of the format, whose keys are "name@version(peers)".
func readPNPM(tree Tree, name string) (entries []*entry) {
	var lock struct {
		Root                           pnpmNeeds `yaml:",inline"`
		Importers, Packages, Snapshots map[string]pnpmNeeds
	}
	_ = yaml.Unmarshal([]byte(tree.Text(name)), &lock) // What it could read is still true.
	byKey := map[string]*entry{}
	entryOf := func(key string) *entry {
		key, _, _ = strings.Cut(strings.TrimPrefix(key, "/"), "(")
		if byKey[key] == nil {
			name, version := splitDescriptor(key)
			byKey[key] = &entry{Package: Package{name, version}, Place: sbom.Place{Origin: originOf(version)}}
			entries = append(entries, byKey[key])
		}
		return byKey[key]
	}
	resolve := func(needs map[string]any) (resolved []*entry) {
		for name, value := range needs {
			if fields, ok := value.(map[string]any); ok {
				value = fields["version"]
			}
			version, _ := value.(string)
			resolved = append(resolved, entryOf(name+"@"+version))
		}
		return resolved
	}
	link := func(e *entry, needs pnpmNeeds) {
		e.needs = slices.Concat(e.needs, resolve(needs.Dependencies), resolve(needs.Optional))
		e.developmentNeeds = append(e.developmentNeeds, resolve(needs.Development)...)
	}
	for _, packages := range []map[string]pnpmNeeds{lock.Packages, lock.Snapshots} {
		for key, needs := range packages {
			link(entryOf(key), needs)
		}
	}
	project := newProject()
	link(project, lock.Root)
	for _, needs := range lock.Importers {
		link(project, needs)
	}
	return append(entries, project)
}
