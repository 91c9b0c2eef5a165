package syft

import (
	"context"
	"fmt"
	"go/version"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"
	"github.com/anchore/syft/syft/pkg/cataloger/generic"
	"github.com/package-url/packageurl-go"
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/lockfile"
	"vaglio/internal/scanner/engine/manifest"
)

// newGoCataloger stands in for Syft's, which has no standard library and drops a required module
// when any other version of it is excluded.
func newGoCataloger() pkg.Cataloger {
	return generic.NewCataloger("go-module-file-cataloger").WithParserByGlobs(parseGoMod, "**/go.mod")
}

func parseGoMod(_ context.Context, files file.Resolver, _ *generic.Environment, reader file.LocationReadCloser) ([]pkg.Package, []artifact.Relationship, error) {
	content, err := io.ReadAll(reader)
	if err != nil {
		return nil, nil, err
	}
	parsed, err := modfile.Parse("go.mod", content, nil)
	if err != nil {
		return nil, nil, err
	}
	var packages []pkg.Package
	seen := map[module.Version]bool{}
	add := func(location file.Location, modules []module.Version) {
		for _, m := range modules {
			// A module that a local folder replaces has no version, and its go.mod is read where it lies.
			if m.Version != "" && !seen[m] {
				seen[m], packages = true, append(packages, goPackage(m, location))
			}
		}
	}
	add(reader.Location, append(required(parsed), module.Version{Path: "stdlib", Version: lockfile.StandardLibrary(parsed)}))
	sums := files.RelativeFileByPath(reader.Location, path.Join(path.Dir(reader.RealPath), "go.sum"))
	if sums != nil && omitsIndirect(parsed) {
		var modules []module.Version
		modules, err = readGoSum(files, *sums)
		add(*sums, modules)
	}
	return packages, nil, err
}

// omitsIndirect tells a go.mod from before Go 1.17. Go takes a file without a go line for 1.16.
func omitsIndirect(parsed *modfile.File) bool {
	return parsed.Go == nil || version.Compare("go"+parsed.Go.Version, "go1.17") < 0
}

// goGaps names the old modules that have no go.sum to list their indirect dependencies.
func goGaps(files *resolver) (gaps []finding.Gap) {
	for _, name := range files.names {
		if path.Base(name) != "go.mod" || manifest.IsInstalled(name) || files.HasPath(path.Join(path.Dir(name), "go.sum")) {
			continue
		}
		parsed, err := modfile.Parse("go.mod", []byte(files.text(name)), nil)
		if err == nil && omitsIndirect(parsed) && slices.ContainsFunc(required(parsed), func(m module.Version) bool { return m.Version != "" }) {
			gaps = append(gaps, finding.Gap{
				Name:   finding.NoIndirectList.Name(name),
				Detail: name + " is from before Go 1.17 and has no go.sum, so its indirect dependencies were not checked.",
				Remedy: "Run `go mod tidy` and commit go.sum.",
			})
		}
	}
	return gaps
}

func goPackage(m module.Version, location file.Location) pkg.Package {
	namespace, name := path.Split(m.Path)
	p := pkg.Package{
		Name: m.Path, Version: m.Version, Type: pkg.GoModulePkg, Locations: file.NewLocationSet(location),
		PURL: packageurl.NewPackageURL(packageurl.TypeGolang, strings.TrimSuffix(namespace, "/"), name, m.Version, nil, "").ToString(),
	}
	p.SetID()
	return p
}

// readGoSum returns the modules whose code, and not only whose go.mod, has a checksum.
func readGoSum(files file.Resolver, location file.Location) ([]module.Version, error) {
	reader, err := files.FileContentsByLocation(location)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	content, err := io.ReadAll(reader)
	var modules []module.Version
	number := 0
	for line := range strings.Lines(string(content)) {
		number++
		switch fields := strings.Fields(line); {
		case len(fields) == 0:
		case len(fields) != 3 || !semver.IsValid(strings.TrimSuffix(fields[1], "/go.mod")):
			return modules, fmt.Errorf("line %d of the go.sum beside it is not a module, a version and a checksum", number)
		case !strings.HasSuffix(fields[1], "/go.mod"):
			modules = append(modules, module.Version{Path: fields[0], Version: fields[1]})
		}
	}
	return modules, err
}

func required(parsed *modfile.File) []module.Version {
	replacements := map[module.Version]module.Version{}
	for _, replace := range parsed.Replace {
		replacements[replace.Old] = replace.New
	}
	var modules []module.Version
	for _, require := range parsed.Require {
		used, replaced := replacements[require.Mod]
		if !replaced {
			used, replaced = replacements[module.Version{Path: require.Mod.Path}]
		}
		if !replaced {
			used = require.Mod
		}
		modules = append(modules, used)
	}
	return modules
}
