package syft

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
)

// conventionalName gives a lock file the name under which Syft knows its format.
func conventionalName(name string) string {
	folder, base := path.Split(name)
	switch {
	case base == "npm-shrinkwrap.json":
		return folder + "package-lock.json"
	case base == "gems.locked":
		return folder + "Gemfile.lock"
	case strings.HasPrefix(base, "packages.") && strings.HasSuffix(base, ".lock.json"):
		return folder + "packages.lock.json"
	case base == "buildscript-gradle.lockfile":
		return folder + "gradle.lockfile"
	case path.Ext(base) == ".txt" && path.Base(folder) == "requirements":
		return folder + "requirements-" + base
	}
	return name
}

// isText tells the files to decode. XML is not among them, because it declares its own encoding.
func isText(name string) bool {
	return slices.Contains([]string{".txt", ".json", ".lock", ".locked", ".lockfile", ".yaml", ".yml", ".mod", ".py"}, path.Ext(name))
}

// adapt makes Syft see what it would pass over: the development packages of two formats,
// the ends of a mix.lock, the real names of Hex packages, and the older layouts of npm, Deno and rebar.
func adapt(name, content string) string {
	switch path.Base(conventionalName(name)) {
	case "composer.lock":
		return rewrite(content, func(lock map[string]any) {
			main, _ := lock["packages"].([]any)
			development, _ := lock["packages-dev"].([]any)
			lock["packages"] = append(main, development...)
		})
	case "Pipfile.lock":
		return rewrite(content, func(lock map[string]any) {
			all := map[string]any{}
			// Besides "develop" there may be categories of the project's own. The default one wins.
			for _, category := range append(slices.Sorted(maps.Keys(lock)), "default") {
				if packages, ok := lock[category].(map[string]any); ok && category != "_meta" {
					maps.Copy(all, packages)
				}
			}
			lock["default"] = all
		})
	case "mix.lock":
		return adaptMix(content)
	case "rebar.lock":
		return adaptRebar(content)
	case "deno.lock":
		return rewrite(content, func(lock map[string]any) {
			switch lock["version"] {
			case "2":
				npm, _ := lock["npm"].(map[string]any)
				lock["npm"] = withoutDependencies(npm["packages"])
			case "3":
				packages, _ := lock["packages"].(map[string]any)
				lock["npm"], lock["jsr"] = withoutDependencies(packages["npm"]), packages["jsr"]
			}
		})
	case "package-lock.json":
		if !strings.Contains(content, `"lockfileVersion"`) {
			return rewrite(content, func(lock map[string]any) { lock["lockfileVersion"] = 1 })
		}
	}
	return content
}

// withoutDependencies drops what old Deno wrote as an object, where Syft expects a list that it does not use.
func withoutDependencies(packages any) map[string]any {
	entries, _ := packages.(map[string]any)
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		delete(fields, "dependencies")
	}
	return entries
}

// rewrite leaves what is not a JSON object as it is, for Syft to refuse.
func rewrite(content string, change func(map[string]any)) string {
	var lock map[string]any
	if json.Unmarshal([]byte(content), &lock) != nil || lock == nil {
		return content
	}
	change(lock)
	changed, _ := json.Marshal(lock)
	return string(changed)
}
