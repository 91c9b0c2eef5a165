package syft

import (
	"path"
	"slices"
	"strings"

	"vaglio/internal/scanner/engine/manifest"
	"vaglio/internal/scanner/engine/task"
)

// signatures are what even an empty lock file holds, for the formats whose parsers take any text for an empty one.
var signatures = map[string][]string{
	"package-lock.json":  {`"lockfileVersion": 1`, `"lockfileVersion": 2`, `"lockfileVersion": 3`, `"lockfileVersion":1`, `"lockfileVersion":2`, `"lockfileVersion":3`},
	"yarn.lock":          {yarnClassic, "__metadata"},
	"pnpm-lock.yaml":     {"lockfileVersion"},
	"bun.lock":           {`"lockfileVersion"`},
	"deno.lock":          {`"version"`},
	"Gemfile.lock":       {"DEPENDENCIES"},
	"mix.lock":           {"%{}", "%{\n}"},
	"rebar.lock":         {"[]"},
	"gradle.lockfile":    {"empty="},
	"Cargo.lock":         {"[[package]]"},
	"composer.lock":      {`"packages"`},
	"packages.lock.json": {`"dependencies"`},
	"pubspec.lock":       {"packages:", "sdks:"},
	"Pipfile.lock":       {`"_meta"`},
	"poetry.lock":        {"[metadata]"},
	"pdm.lock":           {"[metadata]"},
	"uv.lock":            {"requires-python"},
}

const yarnClassic = "yarn lockfile v1"

// inspect catches the damage that lenient parsers read past.
func (f *failures) inspect(files *resolver, name string, productive bool) {
	if !(isText(name) || files.requirements[name]) || !declaresPackages(files, name) || manifest.IsInstalled(name) || isPlainManifest(name) {
		return
	}
	content := files.text(name)
	format := path.Base(conventionalName(name))
	marks, lenient := signatures[format]
	switch {
	case strings.Contains("\n"+content, "\n<<<<<<< "):
		f.broken[name] = "it holds an unresolved merge conflict"
	case f.broken[name] != "":
	case task.IsBinary(content) || strings.HasPrefix(content, "version https://git-lfs"):
		f.broken[name] = "it is binary, or a pointer to a file that was not fetched"
	case path.Base(name) == "Gemfile.lock" && !strings.Contains(content, marks[0]):
		f.broken[name] = "it ends before its last section"
	case lenient && !productive && !slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(content, mark) }):
		f.broken[name] = "it lists no packages, and is not an empty lock file either"
	case endsMidLine(format, content):
		f.broken[name] = "its last line is cut off"
	}
}

// isPlainManifest tells the JSON files whose damage is a gap, which a lock file would close.
func isPlainManifest(name string) bool {
	return path.Base(name) == "package.json" || path.Base(name) == "composer.json"
}

// endsMidLine judges the formats that Syft reads line by line, passing over what it does not understand.
func endsMidLine(format, content string) bool {
	content = strings.TrimSpace(content)
	last := strings.TrimSpace(content[strings.LastIndex(content, "\n")+1:])
	switch {
	case strings.HasPrefix(last, "#"):
		return false
	case format == "gradle.lockfile":
		return !strings.Contains(last, "=")
	default:
		return format == "yarn.lock" && strings.Count(last, `"`)%2 == 1
	}
}
