package engine_test

import (
	"archive/zip"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/sbom"
)

// components lists the SBOM as "purl path...".
func (r result) components() []string {
	var document struct {
		Components []struct {
			PURL       string
			Properties []struct{ Name, Value string }
		}
	}
	check(json.Unmarshal(must(os.ReadFile(r.SBOMPath)), &document))
	var list []string
	for _, c := range document.Components {
		for _, property := range c.Properties {
			if strings.HasSuffix(property.Name, ":path") {
				c.PURL += " " + property.Value
			}
		}
		list = append(list, c.PURL)
	}
	return list
}

func gapNames(c finding.Coverage) (names []string) {
	for _, gap := range c.Gaps {
		names = append(names, gap.Name)
	}
	return names
}

func zipOf(name, content string) string {
	var archive strings.Builder
	w := zip.NewWriter(&archive)
	must(must(w.Create(name)).Write([]byte(content)))
	check(w.Close())
	return archive.String()
}

const npmLock = `{"lockfileVersion": 3, "packages": {"node_modules/left": {"version": "1.0.0", "license": "MIT", "dependencies": {"tool": "*"}},
	"node_modules/tool": {"version": "2.0.0", "dev": true}}}`

func TestTheSBOMListsWhatLockFilesDeclare(t *testing.T) {
	t.Parallel()
	r := scanTree(t, files{
		"package.json":            "{}",
		"package-lock.json":       "\ufeff" + npmLock,
		"old/npm-shrinkwrap.json": `{"dependencies": {"left": {"version": "1.0.0"}}}`,
		"requirements.txt":        utf16("--index-url x\r\n-r requirements/test.txt\r\nDjango==4.2\r\n"),
		"requirements/test.txt":   "pytest==7.0.0\n",
		"Pipfile.lock":            `{"_meta": {}, "default": {}, "develop": {"black": {"version": "==22.1.0"}}}`,
		"composer.lock":           `{"packages": [], "packages-dev": [{"name": "a/unit", "version": "9.0.0"}]}`,
		"go.mod": "module m\ngo 1.21\ntoolchain go1.22.3\nrequire (\nx.org/a v1.0.0\nx.org/b v1.0.0\nx.org/c v1.0.0\n)\n" +
			"exclude x.org/a v0.9.0\nreplace x.org/b => x.org/fork v1.1.0\nreplace x.org/c => ./c\n",
		"pom.xml": `<project><groupId>g</groupId><artifactId>app</artifactId><version>1</version><properties><v>2.14.1</v></properties>
			<dependencies><dependency><groupId>org.x</groupId><artifactId>log</artifactId><version>${v}</version></dependency></dependencies></project>`,
		"Cargo.lock":               "version = 3\n[[package]]\nname = \"smallvec\"\nversion = \"1.6.0\"\nsource = \"registry+https://github.com/rust-lang/crates.io-index\"\n",
		"Gemfile.lock":             "GEM\n  specs:\n    rack (2.2.3)\n\nDEPENDENCIES\n  rack\n",
		"packages.lock.json":       `{"version": 1, "dependencies": {"net8.0": {"Json.Lib": {"type": "Direct", "resolved": "12.0.1"}}}}`,
		"mix.lock":                 "%{\n  \"plug\": {:hex, :plug, \"1.11.0\", \"aa\", [:mix], [], \"hexpm\", \"bb\"},\n}\n",
		"pubspec.lock":             "packages:\n  http:\n    source: hosted\n    version: \"0.13.0\"\n    description: {name: http, url: \"https://pub.dartlang.org\"}\n",
		"app.war":                  zipOf("WEB-INF/lib/z.jar", zipOf("META-INF/maven/org.z/z/pom.properties", "groupId=org.z\r\nartifactId=z\r\nversion=3.1\r\n")),
		"plain.jar":                zipOf("A.class", ""),
		"gradle.lockfile":          "org.y:text:1.9=runtimeClasspath\nempty=\n",
		"empty/yarn.lock":          "# yarn lockfile v1\n",
		"empty/package-lock.json":  `{"lockfileVersion": 3, "packages": {}}`,
		"empty/requirements.txt":   "",
		".syft.yaml":               "exclude: ['./**']\n",
		".github/workflows/ci.yml": "jobs:\n  a:\n    steps:\n      - uses: actions/checkout@v4\n",
	}, "dependencies")
	equal(t, strings.Join(r.components(), "\n"), `pkg:cargo/smallvec@1.6.0 /Cargo.lock
pkg:composer/a/unit@9.0.0 /composer.lock
pkg:gem/rack@2.2.3 /Gemfile.lock
pkg:github/actions/checkout@v4 /.github/workflows/ci.yml
pkg:golang/stdlib@1.22.3 /go.mod
pkg:golang/x.org/a@v1.0.0 /go.mod
pkg:golang/x.org/fork@v1.1.0 /go.mod
pkg:hex/plug@1.11.0 /mix.lock
pkg:maven/g/app@1 /pom.xml
pkg:maven/org.x/log@2.14.1 /pom.xml
pkg:maven/org.y/text@1.9 /gradle.lockfile
pkg:maven/org.z/z@3.1 /app.war
pkg:npm/left@1.0.0 /old/npm-shrinkwrap.json /package-lock.json
pkg:npm/tool@2.0.0 /package-lock.json
pkg:nuget/Json.Lib@12.0.1 /packages.lock.json
pkg:pub/http@0.13.0 /pubspec.lock
pkg:pypi/black@22.1.0 /Pipfile.lock
pkg:pypi/django@4.2 /requirements.txt
pkg:pypi/pytest@7.0.0 /requirements/test.txt`)
	c := r.Coverage[0]
	equal(t, []any{c.Scanner, c.Outcome, c.Packages, c.Problems}, []any{"sbom", finding.Covered, 19, []string{}})
	mentions(t, c.Unchecked, "plain.jar")
	equal(t, gapNames(c), "[no_indirect_list:pom.xml]")
	raw := must(os.ReadFile(r.SBOMPath))
	mentions(t, string(raw), `"dependsOn":["pkg:npm/tool@2.0.0"]`)
	published := must(sbom.Sanitise([][]byte{raw}, sbom.Options{})).Components
	left := published[slices.IndexFunc(published, func(c sbom.Component) bool { return c.Name == "left" })]
	equal(t, []any{len(published), left.Licences, left.Paths}, "[19 [MIT] [old/npm-shrinkwrap.json package-lock.json]]")
}

func TestOldGoModulesGetTheirIndirectDependenciesFromGoSum(t *testing.T) {
	t.Parallel()
	const sums = "x.org/a v1.0.0 h1:a=\r\nx.org/a v1.0.0/go.mod h1:b=\n\nx.org/indirect v1.2.0 h1:c=\nx.org/unbuilt v1.0.0/go.mod h1:d=\n"
	r := scanTree(t, files{
		"old/go.mod": "module m\ngo 1.16\nrequire x.org/a v1.0.0\n", "old/go.sum": sums,
		"new/go.mod": "module m\ngo 1.23.4\n", "new/go.sum": sums,
		"lean/go.mod": "module m\n", "lean/go.sum": "x.org/unbuilt v1.0.0/go.mod h1:d=\n",
		"bare/go.mod": "module m\n", "bare/go.sum": "x.org/bare v1.0.0 h1:e=\n",
		"torn/go.mod": "module m\nrequire x.org/torn v1.0.0\n", "torn/go.sum": "<<<<<<< ours\n" + sums,
	}, "sbom")
	equal(t, strings.Join(r.components(), "\n"), `pkg:golang/stdlib@1.16.99 /old/go.mod
pkg:golang/stdlib@1.23.4 /new/go.mod
pkg:golang/x.org/a@v1.0.0 /old/go.mod
pkg:golang/x.org/bare@v1.0.0 /bare/go.sum
pkg:golang/x.org/indirect@v1.2.0 /old/go.sum
pkg:golang/x.org/torn@v1.0.0 /torn/go.mod`)
	equal(t, []any{r.Coverage[0].Outcome, len(r.Coverage[0].Problems)}, []any{finding.Partial, 1})
	mentions(t, r.Coverage[0].Problems, "torn/go.mod", "line 1 of the go.sum")
}

func TestALockFileThatCannotBeReadMakesTheSBOMPartial(t *testing.T) {
	t.Parallel()
	broken := files{
		"a/package-lock.json": npmLock[:60],
		"b/package-lock.json": "",
		"c/yarn.lock":         "<html>Not found</html>",
		"d/go.mod":            "module m\nrequire (\n",
		"e/Cargo.lock":        "[[package",
		"f/pom.xml":           "<project><dependencies>",
		"g/requirements.txt":  "<<<<<<< ours\na==1\n=======\na==2\n>>>>>>> theirs\n",
		"h/poetry.lock":       "version https://git-lfs.github.com/spec/v1\n",
		"j/mix.lock":          "%{\n  \"plug\": {:hex,",
		"i/Gemfile.lock":      "GEM\n  specs:\n    rack (2.2.3)\n",
		"package-lock.json":   npmLock,
	}
	r := scanTree(t, broken, "sbom")
	c := r.Coverage[0]
	equal(t, []any{c.Outcome, len(c.Problems)}, []any{finding.Partial, len(broken) - 1})
	for name := range broken {
		mentions(t, c.Problems, name)
	}
	mentions(t, c.Remedy, "Regenerate")
	equal(t, slices.Contains(r.components(), "pkg:npm/left@1.0.0 /package-lock.json"), true)
}

func TestUnpinnedDependenciesAreGaps(t *testing.T) {
	t.Parallel()
	r := scanTree(t, files{
		"web/package.json": utf16(`{"dependencies": {"@s/a": "1.0.0", "b": "^1"}}`), "requirements.txt": "flask>=2\n",
		"old/go.mod": "module m\nrequire x.org/a v1.0.0\n", "template/package.json": "{{ name }}",
	}, "sbom")
	equal(t, r.components(), "[pkg:golang/x.org/a@v1.0.0 /old/go.mod pkg:npm/%40s/a@1.0.0 /web/package.json pkg:npm/b /web/package.json pkg:pypi/flask /requirements.txt]")
	equal(t, r.Coverage[0].Problems, "[]")
	equal(t, gapNames(r.Coverage[0]), "[no_indirect_list:old/go.mod no_exact_version:requirements.txt no_lock_file:template/package.json no_lock_file:web/package.json]")
}
