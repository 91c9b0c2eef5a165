package engine_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
)

// lockFiles declare one package each. A "|" marks a place where a copy is cut off.
var lockFiles = []struct{ name, purl, content, empty string }{
	{
		"yarn-1/yarn.lock", "npm/left@1.3.0",
		"# yarn lockfile v1\n\n\nleft@^1.0.0:\n  ver|sion \"1.|3.0\"\n  resolved \"https://example.invalid/left-1.3.0.tgz\"\n",
		"# yarn lockfile v1\n\n\n",
	},
	{
		"yarn-4/yarn.lock", "npm/left@1.3.0",
		"__metadata:\n  version: 8\n\n\"left@npm:^1.|0.0\":\n  version: 1.3.0\n  resolution: \"left@|npm:1.3.0\"\n  linkType: hard\n",
		"__metadata:\n  version: 8\n",
	},
	{
		"pnpm-6/pnpm-lock.yaml", "npm/left@1.3.0",
		"lockfileVersion: '6.0'\n\ndevDependencies:\n  left:\n    specifier: ^1.0.0\n    version: 1.3.0\n\npackages:\n\n  /left@1.3.0:\n    resolution: {integ|rity: sha512-aa}\n    dev: true\n",
		"lockfileVersion: '6.0'\n",
	},
	{
		"pnpm-9/pnpm-lock.yaml", "npm/left@1.3.0",
		"lockfileVersion: '9.0'\n\nimporters:\n\n  .:\n    dependencies:\n      left:\n        specifier: ^1.0.0\n        version: 1.3.0\n\n" +
			"packages:\n\n  left@1.|3.0:\n    resolution: {integ|rity: sha512-aa}\n\nsnapshots:\n\n  left@1.3.0: {}\n",
		"lockfileVersion: '9.0'\n\nimporters:\n\n  .: {}\n",
	},
	{
		"bun/bun.lock", "npm/left@1.3.0",
		`{"lockfileVersion": 1, "workspaces": {"": {"devDependencies": {"left": "^1.0.0",},},}, "packages": {|"left": ["left@1.3.0", "", {"os": ["linux"]}, "sha512-aa"],}}`,
		`{"lockfileVersion": 1, "workspaces": {"": {},}, "packages": {}}`,
	},
	{
		"deno-2/deno.lock", "npm/left@1.3.0",
		`{"version": "2", "remote": {}, "npm": {"specifiers": {"left@1": "left@1.3.0"}, "packages": {|"left@1.3.0": {"integrity": "sha512-aa", "dependencies": {}}}}}`,
		`{"version": "2", "remote": {}}`,
	},
	{
		"deno-3/deno.lock", "npm/left@1.3.0",
		`{"version": "3", "packages": {"specifiers": {"npm:left@1": "npm:left@1.3.0"}, "npm": {|"left@1.3.0": {"integrity": "sha512-aa", "dependencies": {}}}}, "remote": {}}`,
		`{"version": "3", "remote": {}}`,
	},
	{
		"deno-5/deno.lock", "npm/left@1.3.0",
		`{"version": "5", "specifiers": {"npm:left@1": "1.3.0"}, "npm": {|"left@1.3.0": {"integrity": "sha512-aa"}}}`,
		`{"version": "5"}`,
	},
	{
		"poetry/poetry.lock", "pypi/forms@1.3.0",
		"[[package]]\nname = \"forms\"\nversion = \"1.|3.0\"\noptional = false\ngroups = [\"dev\"]\nfiles = []\n\n[metadata]\nlock-version = \"2.1\"\n",
		"package = []\n\n[metadata]\nlock-version = \"2.1\"\n",
	},
	{
		"uv/uv.lock", "pypi/forms@1.3.0",
		"version = 1\nrequires-python = \">=3.12\"\n\n[[package]]\nname = \"forms\"\nversion = \"1.|3.0\"\nsource = { registry = \"https://example.invalid/simple\" }\n",
		"version = 1\nrequires-python = \">=3.12\"\n",
	},
	{
		"pdm/pdm.lock", "pypi/forms@1.3.0",
		"[metadata]\ngroups = [\"default\"]\nlock_version = \"4.5.0\"\n\n[[package]]\nname = \"forms\"\nversion = \"1.|3.0\"\ngroups = [\"default\"]\nfiles = [{file = \"forms-1.3.0.tar.gz\", hash = \"sha256:aa\"}]\n",
		"[metadata]\ngroups = [\"default\"]\nlock_version = \"4.5.0\"\n",
	},
	{
		"pipenv/Pipfile.lock", "pypi/forms@1.3.0",
		`{"_meta": {"pipfile-spec": 6}, "default": {|"forms": {"hashes": ["sha256:aa"], "version": "==1.3.0"}}, "develop": {}}`,
		`{"_meta": {"pipfile-spec": 6}, "default": {}, "develop": {}}`,
	},
	{
		"composer/composer.lock", "composer/a/forms@v1.3.0",
		`{"content-hash": "aa", "packages": [|{"name": "a/forms", "version": "v1.3.0", "license": ["MIT"]}], "packages-dev": []}`,
		`{"content-hash": "aa", "packages": [], "packages-dev": []}`,
	},
	{
		"gradle/gradle.lockfile", "maven/org.y/text@1.3.0",
		"# Locked by Gradle\norg.y:te|xt:1.|3.0=compileClasspath,runtimeClasspath\nempty=annotationProcessor\n",
		"# Locked by Gradle\nempty=annotationProcessor\n",
	},
	{
		"nuget/packages.lock.json", "nuget/Json.Lib@1.3.0",
		`{"version": 1, "dependencies": {"net8.0": {|"Json.Lib": {"type": "Transitive", "resolved": "1.3.0", "contentHash": "aa"}}}}`,
		`{"version": 1, "dependencies": {"net8.0": {}}}`,
	},
	{
		"pub/pubspec.lock", "pub/http@1.3.0",
		"packages:\n  http:\n    dependency: \"direct |main\"\n    description:\n      name: http\n|      url: \"https://pub.dartlang.org\"\n    source: hosted\n    version: \"1.3.0\"\nsdks:\n  dart: \">=3.0.0 <4.0.0\"\n",
		"packages: {}\nsdks:\n  dart: \">=3.0.0 <4.0.0\"\n",
	},
	{
		"rebar/rebar.lock", "hex/cowlib@1.3.0",
		`{"1.2.0",` + "\n" + `[{<<"cowlib">>,{pkg,<<"cowlib">>,<<"1.|3.0">>},0}|,|` + "\n" + `{<<"cowlib">>,{pkg,<<"cowlib">>,<<"1.3.0">>},1}]}.` + "\n" + `[{pkg_hash,[{<<"cowlib">>, <<"AA">>}]}].` + "\n",
		"[].\n",
	},
	{
		"rebar-unversioned/rebar.lock", "hex/cowlib@1.3.0",
		`[{<<"cowlib">>,{pkg,<<"cowlib">>,<<"1.|3.0">>},0}].` + "\n",
		"[].\n",
	},
	{
		"rebar-renamed/rebar.lock", "hex/ts_chatterbox@0.15.1",
		`{"1.2.0",` + "\n" + `[{<<"chatterbox">>,` + "\n" + `  {pkg,<<"ts_chatterbox">>,<<"0.|15.1">>},0}]}.` + "\n",
		`{"1.2.0",[]}.` + "\n",
	},
	{
		"mix-renamed/mix.lock", "hex/ts_chatterbox@0.15.1",
		"%{\n" + `  "chatterbox": {:hex, :ts_chatterbox, "0.|15.1", "aa", [:rebar3], [], "hexpm", "bb"},` + "\n}\n",
		"%{}\n",
	},
}

func TestEveryKindOfLockFileIsRead(t *testing.T) {
	t.Parallel()
	tree := files{}
	for _, lock := range lockFiles {
		whole := strings.ReplaceAll(lock.content, "|", "")
		tree["unix/"+lock.name], tree["empty/"+lock.name] = whole, lock.empty
		tree["windows/"+lock.name] = "\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n")
	}
	r := scanTree(t, tree, "sbom")
	equal(t, []any{r.Coverage[0].Outcome, r.Coverage[0].Problems}, []any{finding.Covered, "[]"})
	declared := map[string][]string{}
	for _, component := range r.components() {
		purl, paths, _ := strings.Cut(component, " ")
		for name := range strings.FieldsSeq(paths) {
			declared[name] = append(declared[name], purl)
		}
	}
	for _, lock := range lockFiles {
		want := []string{"pkg:" + lock.purl}
		equal(t, []any{lock.name, declared["/unix/"+lock.name], declared["/windows/"+lock.name], declared["/empty/"+lock.name]}, []any{lock.name, want, want, "[]"})
	}
}

func TestEveryKindOfLockFileCanBeBroken(t *testing.T) {
	t.Parallel()
	for _, lock := range lockFiles {
		t.Run(lock.name, func(t *testing.T) {
			broken := files{"blank/" + lock.name: "", "page/" + lock.name: "<html>Not found</html>\n", "error/" + lock.name: `{"message": "Not found"}`}
			parts := strings.Split(lock.content, "|")
			for i := 1; i < len(parts); i++ {
				broken[fmt.Sprintf("cut-%d/%s", i, lock.name)] = strings.Join(parts[:i], "")
			}
			c := scanTree(t, broken, "sbom").Coverage[0]
			equal(t, c.Outcome, finding.Partial)
			for name := range broken {
				mentions(t, c.Problems, name)
			}
		})
	}
}

func TestARenamedHexPackageKeepsItsDependants(t *testing.T) {
	t.Parallel()
	r := scanTree(t, files{"mix.lock": `%{
  "chatterbox": {:hex, :ts_chatterbox, "0.15.1", "aa", [:rebar3], [], "hexpm", "bb"},
  "grpcbox": {:hex, :grpcbox, "0.17.1", "aa", [:rebar3], [{:chatterbox, "~> 0.15.1", [hex: :ts_chatterbox, repo: "hexpm", optional: false]}], "hexpm", "bb"},
}`}, "sbom")
	mentions(t, string(must(os.ReadFile(r.SBOMPath))), `"dependsOn":["pkg:hex/ts_chatterbox@0.15.1"]`)
}
