package manifest_test

import (
	"maps"
	"path"
	"slices"
	"testing"

	"vaglio/internal/scanner/engine/manifest"
)

// fuzzedTrees returns a tree for each reader, with the name of the file in it that is fuzzed.
func fuzzedTrees() (names []string, trees []files) {
	add := func(name, content string, beside files) {
		tree := files{name: content}
		maps.Copy(tree, beside)
		names, trees = append(names, name), append(trees, tree)
	}
	for _, c := range unlockedManifests {
		add(c.name, c.content, nil)
	}
	parent := pom("base", "", "<properties><v>1.0</v></properties><modules><module>app</module></modules><dependencyManagement>"+needs("lib", "${v}")+"</dependencyManagement>")
	child, project := pom("app", "base", needs("lib", "")), `<Project><ItemGroup><PackageReference Include="A"/></ItemGroup></Project>`
	add("pom.xml", parent, files{"app/pom.xml": child})
	add("app/pom.xml", child, files{"pom.xml": parent})
	add("requirements.txt", "a==1.2\nb[x]>=1 ; os_name == 'nt'\nc @ https://example.test/c.zip\n", nil)
	add("pylock.toml", "[[packages]]\nname = 'a'\nversion = '1.2'\n", nil)
	add("build.sbt", "scalaVersion := \"2.13.1\"\nval v = \"2\"\nlibraryDependencies ++= Seq(\"g\" %% \"a\" % \"1.0\", \"g\" % \"b\" % v)", nil)
	add("packages.config", `<packages><package id="A" version="1.2"/></packages>`, nil)
	add("paket.lock", "NUGET\n  remote: x\n    A (1.2.3)\n      B (>= 1)\n", nil)
	add("Package.swift", `.package(url: "https://example.test/a.git", exact: "1.2.3")`, nil)
	add("Podfile", "pod 'A', '1.2'\n", nil)
	add("Directory.Packages.props", `<Project><Import Project="Directory.Packages.props"/><PropertyGroup><V>1.0</V></PropertyGroup>
		<ItemGroup><PackageVersion Include="A" Version="$(V)"/></ItemGroup></Project>`, files{"src/A.csproj": project})
	add("gradle/libs.versions.toml", "[versions]\nv = '2.0'\n[libraries]\na = 'g:a:1.0'\nb = {module = 'g:b', version.ref = 'v'}\n[bundles]\nall = ['b']",
		files{"build.gradle": "dependencies {\n api(libs.a)\n api(libs.bundles.all)\n}"})
	member := files{"packages/ui/package.json": `{"dependencies": {"a": "1.0.0"}}`, "package-lock.json": `{"packages": {"node_modules/a": {}}}`}
	add("package.json", `{"workspaces": ["packages/*", "!packages/old"]}`, member)
	add("pnpm-workspace.yaml", "packages:\n- 'packages/**'\n", member)
	add("package-lock.json", member["package-lock.json"], files{"package.json": member["packages/ui/package.json"]})
	add("Cargo.toml", "[workspace]\nmembers = ['crates/*']\nexclude = ['old']\n[workspace.dependencies]\na = '=1.0.0'",
		files{"crates/x/Cargo.toml": "[dependencies]\na.workspace = true", "Cargo.lock": ""})
	return names, trees
}

// Whatever a manifest holds, nothing that it leaves unchecked may pass without a gap, and the result does not depend on chance.
func FuzzManifest(f *testing.F) {
	names, trees := fuzzedTrees()
	for i, name := range names {
		f.Add(uint8(i), trees[i][name])
	}
	f.Fuzz(func(t *testing.T, which uint8, content string) {
		tree := maps.Clone(trees[int(which)%len(trees)])
		tree[names[int(which)%len(trees)]] = content
		text := func(name string) string { return tree[name] }
		requirements := map[string]bool{"requirements.txt": true}
		for _, m := range manifest.Read(manifest.Tree{Names: slices.Sorted(maps.Keys(tree)), Text: text, Requirements: requirements, RequirementsText: text}) {
			unpinned := slices.ContainsFunc(m.Dependencies, func(d manifest.Dependency) bool { return d.Version == "" })
			// The matcher reports the gap for these, whose packages it cannot check at all.
			unmatched := slices.Contains([]string{"Package.swift", "Podfile"}, path.Base(m.Path))
			if (unpinned || m.Computed) && !unmatched && m.Err == nil && len(m.Gaps()) == 0 {
				t.Errorf("%s has no gap for %+v", m.Path, m.Dependencies)
			}
		}
		dependencies, gaps := read(tree)
		expect(t, tree, dependencies, gaps)
	})
}
