package manifest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"vaglio/internal/scanner/engine/task"
)

var (
	// nugetExact admits "[1.2.3]" and a plain version. That is a lower bound, but NuGet restores the lowest version that fits.
	nugetExact = task.LazyPattern(`^\[?(\d+(?:\.\d+){0,3}(?:[-+][\w.+-]+)?)\]?$`)
	fileAbove  = task.LazyPattern(`Get(?:Path|DirectoryName)OfFileAbove\(.*?([\w.]+\.(?:props|targets))`)

	paketDependency = task.LazyPattern(`(?m)^\s*(?:nuget|clitool)\s+(\S+)(?:[ \t]+={0,2}[ \t]*(\d\S*))?`)
	paketLocked     = task.LazyPattern(`(?m)^    ([\w.-]+) \((\d[^)]*)\)`)
)

type packageItem struct {
	Include string `xml:"Include,attr"`
	Update  string `xml:"Update,attr"`
	// MSBuild takes a version as an attribute or as an element.
	Version         string `xml:"Version,attr"`
	LowerVersion    string `xml:"version,attr"`
	Override        string `xml:"VersionOverride,attr"`
	VersionElement  string `xml:"Version"`
	OverrideElement string `xml:"VersionOverride"`
}

func (i packageItem) version() string {
	return cmp.Or(i.Override, i.OverrideElement, i.Version, i.LowerVersion, i.VersionElement)
}

// msbuildFile is a project, or a file that projects import. Conditions are not evaluated: every alternative counts.
type msbuildFile struct {
	Properties []xmlProperties `xml:"PropertyGroup"`
	References []packageItem   `xml:"ItemGroup>PackageReference"`
	Global     []packageItem   `xml:"ItemGroup>GlobalPackageReference"`
	Central    []packageItem   `xml:"ItemGroup>PackageVersion"`
	Imports    []struct {
		Project string `xml:"Project,attr"`
	} `xml:"Import"`
	When      []*msbuildFile `xml:"Choose>When"`
	Otherwise []*msbuildFile `xml:"Choose>Otherwise"`

	err error
}

// withImports appends a file after those that it imports, which is nearly always the order in which MSBuild reads them.
func (r *reader) withImports(files []*msbuildFile, name string, seen map[string]bool) []*msbuildFile {
	if !r.has(name) || seen[name] {
		return files
	}
	seen[name] = true
	if r.msbuild[name] == nil {
		r.msbuild[name] = &msbuildFile{}
		r.msbuild[name].err = decodeXML(r.Text(name), r.msbuild[name])
	}
	file, folder := r.msbuild[name], path.Dir(name)
	for _, imported := range file.Imports {
		target := path.Join(folder, strings.NewReplacer(`\`, "/", "$(MSBuildThisFileDirectory)", "").Replace(imported.Project))
		if above := fileAbove().FindStringSubmatch(imported.Project); above != nil {
			target = r.nearest(path.Dir(folder), above[1])
		}
		files = r.withImports(files, target, seen)
	}
	return file.withChoices(files)
}

func (f *msbuildFile) withChoices(files []*msbuildFile) []*msbuildFile {
	files = append(files, f)
	for _, choice := range slices.Concat(f.When, f.Otherwise) {
		files = choice.withChoices(files)
	}
	return files
}

func readMSBuild(r *reader, m *Manifest) (err error) {
	var files []*msbuildFile
	folder, seen := path.Dir(m.Path), map[string]bool{}
	for _, name := range []string{r.nearest(folder, "Directory.Build.props"), r.nearest(folder, "Directory.Packages.props"), m.Path, r.nearest(folder, "Directory.Build.targets")} {
		files = r.withImports(files, name, seen)
	}
	values := msbuildValues(files)
	// NuGet's names and MSBuild's are the same in any case.
	key := func(name string) string { return strings.ToLower(values.expand(name)) }
	central, updated := map[string][]string{}, map[string][]string{}
	var references []packageItem
	for _, file := range files {
		err = cmp.Or(err, file.err)
		for _, item := range file.Central {
			name := key(cmp.Or(item.Include, item.Update))
			central[name] = append(central[name], item.version())
		}
		for _, item := range slices.Concat(file.References, file.Global) {
			if item.Include != "" {
				references = append(references, item)
			} else if item.version() != "" {
				updated[key(item.Update)] = append(updated[key(item.Update)], item.version())
			}
		}
	}
	for _, item := range references {
		for name := range strings.SplitSeq(values.expand(item.Include), ";") {
			versions := updated[key(name)]
			if versions == nil && item.version() == "" {
				versions = central[key(name)]
			}
			if versions == nil {
				versions = []string{item.version()}
			}
			m.addNuGet(values, strings.TrimSpace(name), versions)
		}
	}
	return err
}

func (m *Manifest) addNuGet(values *properties, name string, versions []string) {
	if strings.ContainsAny(name, "$@") {
		m.Computed = true
	} else if name != "" {
		for _, version := range versions {
			m.add(name, exact(nugetExact, values.expand(version)))
		}
	}
}

// msbuildValues gives each property its last value. One that a condition may change stays unknown.
func msbuildValues(files []*msbuildFile) *properties {
	values := map[string]string{}
	for _, file := range files {
		for _, group := range file.Properties {
			for _, entry := range group.Entries {
				name, value := strings.ToLower(entry.XMLName.Local), entry.Value
				if former, set := values[name]; set && former != value && group.Condition+entry.Condition != "" {
					value = unresolved
				}
				values[name] = value
			}
		}
	}
	return newProperties(msbuildReference, func(name string) (string, bool) {
		value, ok := values[strings.ToLower(name)]
		return value, ok
	})
}

func readPackagesConfig(r *reader, m *Manifest) error {
	var file struct {
		Packages []struct {
			ID      string `xml:"id,attr"`
			Version string `xml:"version,attr"`
		} `xml:"package"`
	}
	err := decodeXML(r.Text(m.Path), &file)
	for _, p := range file.Packages {
		m.add(p.ID, exact(nugetExact, p.Version))
	}
	return err
}

func readPaket(r *reader, m *Manifest) error {
	for _, d := range paketDependency().FindAllStringSubmatch(r.Text(m.Path), -1) {
		m.add(d[1], exact(nugetExact, d[2]))
	}
	return nil
}

func readPaketLock(r *reader, m *Manifest) error {
	for _, d := range paketLocked().FindAllStringSubmatch(r.Text(m.Path), -1) {
		// Files from Git have a commit in place of a version.
		if version := exact(nugetExact, d[2]); version != "" {
			m.add(d[1], version)
		}
	}
	return nil
}
