package lockfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestPlaces(t *testing.T) {
	manifest := `{"dependencies": {"top": "^1.0.0", "fork": "github:a/fork"}, "devDependencies": {"tool": "^3.0.0"}}`
	for _, c := range []struct {
		lock, text string
		beside     map[string]string
		// want has, by name@version, the line, relation, development and origin.
		want map[string]string
	}{
		{"package-lock.json", `{"lockfileVersion": 3, "packages": {
  "": {"name": "site", "version": "1.0.0", "dependencies": {"top": "^1.0.0"}, "devDependencies": {"deep": "3"}},
  "node_modules/deep": {"version": "3.0.0", "dev": true},
  "node_modules/fork": {"version": "1.0.0", "resolved": "git+ssh://git@example.test/fork.git#abc"},
  "node_modules/top": {"version": "1.1.0", "dependencies": {"deep": "^2.0.0"}},
  "node_modules/top/node_modules/deep": {"version": "2.0.0"},
  "packages/ui": {"name": "ui", "version": "1.0.0"}}}`, nil, map[string]string{
			"site@1.0.0": "2 local", "deep@3.0.0": "3 direct dev", "fork@1.0.0": "4 git", "top@1.1.0": "5 direct", "deep@2.0.0": "6 indirect", "ui@1.0.0": "7 local"}},
		{"yarn.lock", "deep@2.0.0:\n  version \"2.0.0\"\n\n\"fork@github:a/fork\":\n  version \"1.0.0\"\n\ntool@^3.0.0:\n  version \"3.0.1\"\n\ntop@^1.0.0:\n  version \"1.1.0\"\n  dependencies:\n    deep \"2.0.0\"\n",
			map[string]string{"package.json": manifest}, map[string]string{"deep@2.0.0": "1 indirect", "fork@1.0.0": "4 direct git", "tool@3.0.1": "7 direct dev", "top@1.1.0": "10 direct"}},
		{"pnpm-lock.yaml", "importers:\n  .:\n    devDependencies:\n      tool:\n        version: 3.0.1(peer@1.0.0)\nsnapshots:\n  tool@3.0.1(peer@1.0.0):\n    dependencies:\n      deep: 2.0.0\n  deep@2.0.0: {}\n",
			nil, map[string]string{"tool@3.0.1": "7 direct dev", "deep@2.0.0": "10 indirect dev"}},
		{"Cargo.lock", "[[package]]\nname = \"app\"\nversion = \"0.1.0\"\ndependencies = [\n \"top\",\n]\n[[package]]\nname = \"top\"\nversion = \"1.1.0\"\nsource = \"registry+x\"\n",
			nil, map[string]string{"app@0.1.0": "2 local", "top@1.1.0": "8 direct"}},
		{"Gemfile.lock", "PATH\n  specs:\n    own (1.0)\nGEM\n  specs:\n    deep (2.0)\n    top (1.1)\n      deep (= 2.0)\nDEPENDENCIES\n  top\n",
			nil, map[string]string{"own@1.0": "3 local", "deep@2.0": "6 indirect", "top@1.1": "7 direct"}},
		{"go.mod", "module m\ngo 1.26.0\nrequire a.test/b v1.0.0 // indirect\n", nil, map[string]string{"stdlib@1.26.0": "2 lowest-version", "a.test/b@v1.0.0": "3 indirect"}},
		{"go.mod", "module m\ngo 1.26.0\ntoolchain go1.26.2\n", nil, map[string]string{"stdlib@1.26.2": "3"}},
		{"requirements.txt", "# Django==4.2\ndjango-extra==4.2\r\nDjango==4.2\n", nil, map[string]string{"django@4.2": "3"}},
	} {
		files := map[string]string{c.lock: c.text}
		maps.Copy(files, c.beside)
		packages := map[string]Package{}
		for label := range c.want {
			name, version := splitDescriptor(label)
			packages[label] = Package{name, version}
		}
		tree := Tree{slices.Sorted(maps.Keys(files)), func(name string) string { return files[name] }}
		file := Read(tree, c.lock, slices.Collect(maps.Values(packages)))
		for label, want := range c.want {
			place := file.Place(packages[label])
			got := fmt.Sprintln(place.Line, place.Relation, map[bool]string{true: "dev"}[place.Development], place.Origin)
			if got = strings.Join(strings.Fields(got), " "); got != want {
				t.Errorf("%s in %s: got %q, want %q", label, c.lock, got, want)
			}
		}
	}
}
