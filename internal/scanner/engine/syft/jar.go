package syft

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"
	"github.com/anchore/syft/syft/pkg/cataloger/generic"
	"github.com/package-url/packageurl-go"
)

// jarDepth reaches the libraries of a war inside an ear.
const jarDepth = 3

// newJarCataloger lists the Maven coordinates that Java archives record. Syft's own runs only
// inside its whole pipeline, and guesses the coordinates that are not recorded.
func newJarCataloger() pkg.Cataloger {
	return generic.NewCataloger("java-archive-cataloger").WithParserByGlobs(parseJar, "**/*.jar", "**/*.war", "**/*.ear")
}

func parseJar(_ context.Context, _ file.Resolver, _ *generic.Environment, reader file.LocationReadCloser) ([]pkg.Package, []artifact.Relationship, error) {
	packages, err := packagesInJar(reader, reader.Location, jarDepth)
	return packages, nil, err
}

func packagesInJar(r io.Reader, location file.Location, depth int) (packages []pkg.Package, err error) {
	content, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	var failures error
	for _, entry := range archive.File {
		nested := depth > 1 && (path.Ext(entry.Name) == ".jar" || path.Ext(entry.Name) == ".war")
		if !nested && path.Base(entry.Name) != "pom.properties" {
			continue
		}
		opened, err := entry.Open()
		var found []pkg.Package
		switch {
		case err != nil:
		case nested:
			found, err = packagesInJar(opened, location, depth-1)
		default:
			found, err = recordedPackage(opened, location)
		}
		packages = append(packages, found...)
		if err != nil {
			failures = err
		}
	}
	if len(packages) == 0 {
		return nil, errors.New("no coordinates are recorded")
	}
	return packages, failures
}

func recordedPackage(r io.Reader, location file.Location) ([]pkg.Package, error) {
	text, err := io.ReadAll(io.LimitReader(r, 64<<10))
	values := map[string]string{}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, "=")
		values[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	group, name, version := values["groupId"], values["artifactId"], values["version"]
	if err != nil || group == "" || name == "" {
		return nil, err
	}
	p := pkg.Package{
		Name: name, Version: version, Type: pkg.JavaPkg, Locations: file.NewLocationSet(location),
		PURL:     packageurl.NewPackageURL(packageurl.TypeMaven, group, name, version, nil, "").ToString(),
		Metadata: pkg.JavaArchive{PomProperties: &pkg.JavaPomProperties{GroupID: group}},
	}
	p.SetID()
	return []pkg.Package{p}, nil
}
