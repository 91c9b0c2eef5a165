package engine_test

import (
	"strings"
	"testing"

	"vaglio/internal/model/finding"
)

func TestALockFileCoversOnlyItsOwnWorkspace(t *testing.T) {
	t.Parallel()
	const member, outsider = "libs/in/", "libs/out/"
	manifests := func(name, inside, outside string, root files) files {
		root[member+name], root[outsider+name] = inside, outside
		return root
	}
	// No lock file is stale for these manifests, so only membership decides.
	npm := func(root files) files {
		const needs = `{"optionalDependencies": {"a": "1"}}`
		return manifests("package.json", needs, needs, root)
	}
	const python, crate, pub = "[project]\ndependencies = ['in']", "\n[dependencies]\nout = '1'", "dependencies: {packages: any}\n"
	const mix, gradle = `[{:a, "~> 1.0"}]`, "dependencies { api 'g:a:1' }"
	for name, tree := range map[string]files{
		"npm":  npm(files{"package-lock.json": "\ufeff" + `{"lockfileVersion": 3, "packages": {"": {}, "libs/in": {"version": "1.0.0"}}}`}),
		"pnpm": npm(files{"pnpm-lock.yaml": "lockfileVersion: '9.0'\r\n\r\nimporters:\r\n\r\n  .: {}\r\n\r\n  libs/in: {}\r\n\r\noverrides:\r\n  libs/out: 1.0.0\r\n"}),
		"yarn 1": npm(files{
			"yarn.lock": "# yarn lockfile v1\n", "package.json": `{"workspaces": {"packages": ["./libs/i*/"]}}`,
		}),
		"yarn 4": npm(files{"yarn.lock": "__metadata:\n  version: 8\n\n\"in@workspace:libs/in\":\n  version: 0.0.0-use.local\n  resolution: \"in@workspace:libs/in\"\n"}),
		"bun": npm(files{
			"bun.lock": `{"lockfileVersion": 1, "packages": {},}`, "package.json": `{"workspaces": ["libs/*", "!libs/out"]}`,
		}),
		"deno": npm(files{"deno.lock": `{"version": "5", "workspace": {"members": {"libs/in": {}}}}`}),
		"uv": manifests("pyproject.toml", python, python, files{
			"uv.lock":          "version = 1\n[[package]]\nname = \"in\"\nversion = \"1\"\nsource = { editable = \"libs/in\" }\n",
			"requirements.txt": "a==1\n",
		}),
		"cargo": manifests("Cargo.toml", "[package]\nname = 'in'"+crate, "[package]\nname = 'out'"+crate, files{
			"Cargo.lock": "[[package]]\nname = \"in\"\nversion = \"1.0.0\"\n[[package]]\nname = \"out\"\nversion = \"1.0.0\"\nsource = \"registry+x\"\n",
		}),
		"mix":    manifests("mix.exs", `[lockfile: "../../mix.lock"]`+mix, mix, files{"mix.lock": "%{}\n"}),
		"pub":    manifests("pubspec.yaml", "name: in\nresolution: workspace\n"+pub, "name: out\n"+pub, files{"pubspec.lock": "packages: {}\n"}),
		"gradle": manifests("build.gradle", gradle, gradle, files{"gradle.lockfile": "empty=\n", member + "gradle.lockfile": "empty=\n"}),
	} {
		t.Run(name, func(t *testing.T) {
			c := scanTree(t, tree, "sbom").Coverage[0]
			equal(t, c.Outcome, finding.Covered)
			equal(t, len(c.Gaps), 1)
			mentions(t, gapNames(c), "no_lock_file:"+outsider)
		})
	}
}

func pom(artifact string, dependencies ...string) string {
	text := "<project><groupId>g</groupId><artifactId>" + artifact + "</artifactId><version>1</version><dependencies>"
	for _, name := range dependencies {
		text += "<dependency><groupId>org.x</groupId><artifactId>" + name + "</artifactId><version>2.14.1</version></dependency>"
	}
	return text + "</dependencies></project>"
}

func TestEveryPomThatDeclaresAPackageIsNamed(t *testing.T) {
	t.Parallel()
	r := scanTree(t, files{
		"a/pom.xml": pom("a", "log"), "b/pom.xml": pom("b", "log", "text"), "c/pom.xml": pom("c"),
		// Copies of one project, as in a tutorial's steps, share their coordinates.
		"step1/pom.xml": pom("demo", "log"), "step2/pom.xml": pom("demo", "log", "text"), "step3/pom.xml": pom("demo"),
	}, "sbom")
	equal(t, strings.Join(r.components(), "\n"), `pkg:maven/g/a@1 /a/pom.xml
pkg:maven/g/b@1 /b/pom.xml
pkg:maven/g/c@1 /c/pom.xml
pkg:maven/g/demo@1 /step1/pom.xml /step2/pom.xml /step3/pom.xml
pkg:maven/org.x/log@2.14.1 /a/pom.xml /b/pom.xml /step1/pom.xml /step2/pom.xml
pkg:maven/org.x/text@2.14.1 /b/pom.xml /step2/pom.xml`)
}

func TestLockInANameMakesNoLockFile(t *testing.T) {
	t.Parallel()
	c := scanTree(t, files{
		"libs/blockchain-sdk.jar": zipOf("A.class", ""), "clock.jar": zipOf("A.class", ""), ".github/workflows/lock.yml": "jobs: [",
	}, "sbom").Coverage[0]
	equal(t, []any{c.Outcome, c.Problems}, []any{finding.Covered, "[]"})
	mentions(t, c.Unchecked, "libs/blockchain-sdk.jar", "clock.jar", "lock.yml")
}
