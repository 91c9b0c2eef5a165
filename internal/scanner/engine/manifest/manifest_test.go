package manifest_test

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/scanner/engine/manifest"
)

type files map[string]string

// read returns the dependencies as "name@version", and the names of the gaps.
func read(tree files) (dependencies, gaps string) {
	text := func(name string) string { return tree[name] }
	requirements := map[string]bool{}
	for name := range tree {
		requirements[name] = path.Base(name) == "requirements.txt"
	}
	var found, names []string
	for _, m := range manifest.Read(manifest.Tree{Names: slices.Sorted(maps.Keys(tree)), Text: text, Requirements: requirements, RequirementsText: text}) {
		for _, d := range m.Dependencies {
			found = append(found, d.Name+"@"+d.Version)
		}
		for _, gap := range m.Gaps() {
			names = append(names, gap.Name)
		}
	}
	slices.Sort(found)
	return strings.Join(found, " "), strings.Join(names, " ")
}

func expect(t *testing.T, tree files, dependencies, gaps string) {
	t.Helper()
	if gotDependencies, gotGaps := read(tree); gotDependencies != dependencies || gotGaps != gaps {
		t.Errorf("in %v\ngot  %s | %s\nwant %s | %s", slices.Sorted(maps.Keys(tree)), gotDependencies, gotGaps, dependencies, gaps)
	}
}

var unlockedManifests = []struct{ name, content, want string }{
	{"package.json", `{"dependencies": {"a": "1.2.3", "@s/b": "^1.2.3", "c": "1.2", "own": "workspace:*", "alias": "npm:@s/real@2.0.0"},
			"devDependencies": {"d": "=v1.0.0-rc.1"}, "peerDependencies": {"peer": "1.0.0"}}`, "@s/b@ @s/real@2.0.0 a@1.2.3 c@ d@1.0.0-rc.1"},
	{"composer.json", `{"require": {"php": "8.1", "v/a": "1.2.3", "v/b": "1.2.*"}, "require-dev": []}`, "v/a@1.2.3 v/b@"},
	{"Cargo.toml", "[dependencies]\na = '=1.2.3'\nb = '1.2.3'\nown = {path = 'x'}\nc.workspace = true\n" +
		"[target.unix.dev-dependencies]\nx = {package = 'd', version = '= 0.1.0'}\n[workspace.dependencies]\nc = '=3.0.0'", "a@1.2.3 b@ c@3.0.0 d@0.1.0"},
	{"pubspec.yaml", "dependencies:\n  a: 1.2.3+1\n  b: ^1.2.3\n  c:\n  flutter: {sdk: flutter}\n", "a@1.2.3+1 b@ c@"},
	{"pyproject.toml", "[project]\ndependencies = ['Web_Forms[x] == 1.2 ; python_version < \"4\"', 'b>=1', 'c==1.*']\n" +
		"[tool.poetry.dependencies]\npython = '3.12'\nd = '4.2'\ne = {version = '^1'}", "b@ c@ d@4.2 e@ web-forms@1.2"},
	{"Pipfile", "[packages]\na = '==1.2'\nb = '*'\n[requires]\npython_version = '3'", "a@1.2 b@"},
	{"setup.py", "setup(install_requires=['a==1.2', # 'no'\n \"b\"], extras_require={'dev': ['c>1']})", "a@1.2 b@ c@"},
	{"setup.py", "setup(install_requires=read('deps'))", ""},
	{"setup.cfg", "[options]\ninstall_requires =\n    a==1.2\n    b\npackages = find:\n", "a@1.2 b@"},
	{"environment.yml", "dependencies:\n- python=3\n- pip:\n  - a==1.2\n", "a@1.2"},
	{"Gemfile", "gem 'a', '1.2.3'\n  gem \"b\", '~> 1.2'\n# gem 'no'\ngem 'own', path: 'x'\ngemspec\n", "a@1.2.3 b@"},
	{"x.gemspec", "s.add_dependency 'a', '= 1.2'\ns.add_development_dependency('b')", "a@1.2 b@"},
	{"mix.exs", `[{:a, "== 1.2.3"}, {:b, "~> 1.2"}, {:x, "1.0.0", hex: :c}, {:d, github: "o/d"}, {:own, path: "x"}, {:ok, "text"}]`, "a@1.2.3 b@ c@1.0.0 d@"},
	{"rebar.config", `{deps, [{a, "1.2.3"}, b, {c, {git, "u", {tag, "1"}}}, {x, "1.0.0", {pkg, d}}]}.`, "a@1.2.3 b@ c@ d@1.0.0"},
	{"build.gradle", "ext.v = '2.0'\ndependencies {\n implementation 'g:a:1.2'\n api(\"g:b:$v\") {\n exclude group: 'x'\n }\n api 'g:c'\n" +
		" api group: 'g', name: 'd', version: '1.+'\n // api 'g:no:1'\n api project(':own')\n}\nid 'g:plugin:1'", "g:a@1.2 g:b@2.0 g:c@ g:d@"},
	{"build.gradle.kts", "dependencies { implementation(Deps.web) }", ""},
	{"A.csproj", `<Project><PropertyGroup><V>2.0</V></PropertyGroup><ItemGroup><PackageReference Include="A" Version="[1.2.3]"/>
			<PackageReference Include="B"><Version>$(v)</Version></PackageReference><PackageReference Include="C" Version="1.*"/></ItemGroup></Project>`, "A@1.2.3 B@2.0 C@"},
	{"paket.dependencies", "source x\nnuget A 1.2.3\nnuget B ~> 1\n", "A@1.2.3 B@"},
	{"package.json", `{"dependencies": {{ template }}}`, ""},
}

func TestAManifestWithoutALockFileGivesItsExactVersionsAndAGap(t *testing.T) {
	for _, c := range unlockedManifests {
		expect(t, files{"app/" + c.name: c.content}, c.want, "no_lock_file:app/"+c.name)
		for _, lineEnd := range []string{"\r\n", "\r"} {
			expect(t, files{c.name: strings.ReplaceAll(c.content, "\n", lineEnd)}, c.want, "no_lock_file:"+c.name)
		}
	}
}

func TestAManifestThatDeclaresNoDependenciesIsNoGap(t *testing.T) {
	expect(t, files{
		"package.json": `{"scripts": {"a": "b"}}`, "composer.json": `{"require": {"php": "^8"}}`, "Cargo.toml": "[dependencies]\nown.path = 'x'",
		"pyproject.toml": "[tool.ruff]\nx = 1", "setup.py": "setup(install_requires=[])", "setup.cfg": "[flake8]", "requirements.txt": "\n.\nSome prose here\n",
		"pom.xml": "<project><artifactId>a</artifactId></project>", "build.gradle": "dependencies {\n api project(':a')\n}", "Gemfile": "source 'x'",
		"A.csproj": `<Project><ItemGroup><ProjectReference Include="B.csproj"/></ItemGroup></Project>`, "mix.exs": "defp deps, do: []",
		"rebar.config": "{deps, []}.", "pubspec.yaml": "name: a", "build.sbt": `name := "a"`, "environment.yml": "dependencies: {a: b}",
	}, "", "")
}

func TestCopiesOfLockedPackagesAreNoGap(t *testing.T) {
	const needy = `{"dependencies": {"a": "1.0.0"}}`
	expect(t, files{"node_modules/x/package.json": needy, "composer.lock": "", "vendor/v/x/package.json": needy, "web/vendor/x/package.json": needy},
		"a@1.0.0", "no_lock_file:web/vendor/x/package.json")
}

func TestALockFileCoversOnlyWhatItLists(t *testing.T) {
	expect(t, files{"package.json": `{"dependencies": {"@s/old": "^1", "new": "2.0.0"}, "optionalDependencies": {"maybe": "1"}}`, "yarn.lock": `"@s/old@^1":`},
		"new@2.0.0", "no_lock_file:package.json")
	const project = "[project]\ndependencies = ['Web_Forms']\n[project.optional-dependencies]\ndev = ['lint']"
	expect(t, files{"pyproject.toml": project, "requirements.txt": "web-forms==1"}, "web-forms@1", "")
	expect(t, files{"pyproject.toml": project, "requirements.txt": "lint==1"}, "lint@1 web-forms@", "no_lock_file:pyproject.toml")
}

func TestAFlatListIsAGapOnlyWhereItIsNotExact(t *testing.T) {
	expect(t, files{
		"packages.config": `<packages><package id="A" version="1.0"/></packages>`, "paket.lock": "NUGET\n  remote: x\n    B (2.0)\n      A (>= 1)\n",
		"pylock.toml": "[[packages]]\nname = 'c'\nversion = '3'", "requirements.txt": "d==4 --hash=sha256:aa",
	}, "A@1.0 B@2.0 c@3 d@4", "")
	expect(t, files{"requirements.txt": "a==1\nb>=2\ngit+https://example.invalid/c.git#egg=c"}, "a@1 b@ c@", "no_exact_version:requirements.txt")
}

func TestDotNetVersionsComeFromTheFilesAbove(t *testing.T) {
	items := func(body string) string { return "<Project><ItemGroup>" + body + "</ItemGroup></Project>" }
	expect(t, files{
		"Directory.Build.props":    `<Project><Import Project="$(MSBuildThisFileDirectory)eng\V.props"/><ItemGroup><PackageReference Include="All" Version="5.0"/></ItemGroup></Project>`,
		"eng/V.props":              "<Project><PropertyGroup><AV>1.0</AV></PropertyGroup></Project>",
		"Directory.Packages.props": items(`<PackageVersion Include="a" Version="$(AV)"/><PackageVersion Include="B" Version="2.0"/><PackageVersion Include="Unused" Version="1"/>`),
		"src/App/App.fsproj":       items(`<PackageReference Include="A"/><PackageReference Include="B" VersionOverride="3.0"/>`),
		"src/Locked/L.csproj":      items(`<PackageReference Include="B"/>`), "src/Locked/packages.lock.json": "{}",
	}, "A@1.0 All@5.0 B@3.0", "no_lock_file:src/App/App.fsproj")
}

func TestGradleCatalogsAndSbt(t *testing.T) {
	expect(t, files{
		"gradle/libs.versions.toml": "[versions]\nv = '2.0'\n[libraries]\nweb-core = 'g:a:1.0'\nb = {module = 'g:b', version.ref = 'v'}\nunused = 'g:no:1'\n[bundles]\nall = ['b']",
		"app/build.gradle.kts":      "dependencies {\n api(libs.web.core)\n api(libs.bundles.all)\n}",
	}, "g:a@1.0 g:b@2.0", "no_lock_file:app/build.gradle.kts")
	expect(t, files{"build.sbt": "scalaVersion := \"2.13.1\"\nlibraryDependencies ++= Seq(\"g\" %% \"a\" % \"1.0\", \"g\" % \"b\" % v)"},
		"g:a_2.13@1.0 g:b@", "no_exact_version:build.sbt no_indirect_list:build.sbt")
}

func pom(artifact, parent, body string) string {
	if parent != "" {
		parent = "<parent><groupId>g</groupId><artifactId>" + parent + "</artifactId><version>1</version></parent>"
	}
	return "<?xml version='1.0' encoding='ISO-8859-1'?><project>" + parent + "<groupId>g</groupId><artifactId>" + artifact + "</artifactId><version>1</version>" + body + "</project>"
}

func needs(artifact, version string) string {
	return "<dependencies><dependency><groupId>g</groupId><artifactId>" + artifact + "</artifactId><version>" + version + "</version></dependency></dependencies>"
}

func TestMavenResolvesWhatIsInTheTreeAndNothingElse(t *testing.T) {
	managed := "<dependencyManagement>" + needs("lib", "${v}") + "</dependencyManagement>"
	base := pom("base", "", "<name>S\xf8ren &oslash;</name><properties><v>1.0</v></properties>"+managed)
	expect(t, files{"build/base/pom.xml": base, "app/pom.xml": pom("app", "base", "<properties><v>2.0</v></properties>"+needs("lib", ""))},
		"g:lib@2.0", "no_indirect_list:app/pom.xml")
	// The file above is not the parent, which is outside the tree.
	expect(t, files{"pom.xml": base, "app/pom.xml": pom("app", "starter", needs("lib", ""))},
		"g:lib@", "no_exact_version:app/pom.xml no_indirect_list:app/pom.xml")
	expect(t, files{"pom.xml": pom("app", "", needs("lib", "[1,2)"))}, "g:lib@", "no_exact_version:pom.xml no_indirect_list:pom.xml")
	expect(t, files{"a/pom.xml": pom("a", "", needs("b", "${project.version}")), "b/pom.xml": pom("b", "", "")}, "", "")
}

func TestMavenEndsOnCyclesAndOnPropertiesThatGrow(t *testing.T) {
	growing := "<properties><p0>1</p0><self>${self}</self>"
	for i := 1; i < 100; i++ {
		growing += fmt.Sprintf("<p%d>${p%d}${p%[2]d}</p%[1]d>", i, i-1)
	}
	expect(t, files{"a/pom.xml": pom("a", "b", needs("x", "${p99}")+needs("y", "${self}")), "b/pom.xml": pom("b", "a", growing+"</properties>")},
		"g:x@ g:y@", "no_exact_version:a/pom.xml no_indirect_list:a/pom.xml")
}
