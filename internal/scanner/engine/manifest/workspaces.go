package manifest

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"

	"vaglio/internal/scanner/engine/task"
)

// membership says whether a lock file covers the manifest in a folder, which is relative to the lock file's own.
// A file that cannot be parsed has no members; Syft reports why.
type membership func(folder, manifest string) bool

// workspaceLock returns the lock file of that name, in a folder above the manifest's, that covers it, or "".
func (r *reader) workspaceLock(manifest, lockName string) string {
	for top := path.Dir(manifest); top != "."; {
		top = path.Dir(top)
		lock := path.Join(top, lockName)
		if !r.has(lock) {
			continue
		}
		if r.workspaces[lock] == nil {
			r.workspaces[lock] = r.membersOf(lock)
		}
		if r.workspaces[lock](strings.TrimPrefix(path.Dir(manifest), top+"/"), manifest) {
			return lock
		}
	}
	return ""
}

var (
	yarnWorkspace = task.LazyPattern(`@workspace:([^"]+)"\r?\n`)
	uvMember      = task.LazyPattern(`source = \{ (?:editable|virtual|directory) = "([^"]+)"`)
	pnpmImporters = task.LazyPattern(`importers:\r?\n((?:(?: .*|\r)?\n)*)`)
	pnpmImporter  = task.LazyPattern(`(?m)^  ['"]?([^\s'"][^'"\n]*?)['"]?:`)
	bundledFolder = task.LazyPattern(`PATH\s+remote: ([^\r\n]+)`)
	pubMember     = task.LazyPattern(`(?m)^resolution:\s*['"]?workspace`)
)

func (r *reader) membersOf(lock string) membership {
	switch path.Base(lock) {
	case "package-lock.json", "npm-shrinkwrap.json", "deno.lock":
		var parsed struct {
			Packages  map[string]struct{}
			Workspace struct{ Members map[string]struct{} }
		}
		_ = json.Unmarshal([]byte(r.Text(lock)), &parsed)
		return func(folder, _ string) bool {
			_, npm := parsed.Packages[folder]
			_, deno := parsed.Workspace.Members[folder]
			return npm || deno
		}
	case "pnpm-lock.yaml":
		return matched(pnpmImporter().FindAllStringSubmatch(strings.Join(pnpmImporters().FindAllString(r.Text(lock), -1), ""), -1))
	case "yarn.lock":
		if content := r.Text(lock); strings.Contains(content, "__metadata") {
			return matched(yarnWorkspace().FindAllStringSubmatch(content, -1))
		}
		return r.declaredBeside(lock)
	case "bun.lock":
		return r.declaredBeside(lock)
	case "uv.lock":
		return matched(uvMember().FindAllStringSubmatch(r.Text(lock), -1))
	case "Cargo.lock":
		return r.crates(lock)
	case "Gemfile.lock":
		return matched(bundledFolder().FindAllStringSubmatch(r.Text(lock), -1))
	case "rebar.lock":
		return func(folder, _ string) bool { return path.Dir(folder) == "apps" || path.Dir(folder) == "lib" }
	case "mix.lock":
		return func(_, manifest string) bool { return strings.Contains(r.Text(manifest), "lockfile:") }
	case "pubspec.lock":
		return func(_, manifest string) bool { return pubMember().MatchString(r.Text(manifest)) }
	}
	return matched(nil)
}

// matched has as members the folders that an expression's first group found.
func matched(matches [][]string) membership {
	folders := map[string]bool{}
	for _, match := range matches {
		folders[path.Clean(match[1])] = true
	}
	return func(folder, _ string) bool { return folders[folder] }
}

// declaredBeside goes by the patterns in the package.json beside the lock file.
func (r *reader) declaredBeside(lock string) membership {
	content := []byte(r.Text(path.Join(path.Dir(lock), "package.json")))
	var plain struct{ Workspaces []string }
	var nested struct{ Workspaces struct{ Packages []string } }
	_, _ = json.Unmarshal(content, &plain), json.Unmarshal(content, &nested)
	patterns := slices.Concat(plain.Workspaces, nested.Workspaces.Packages)
	return func(folder, _ string) (member bool) {
		for _, pattern := range patterns {
			if pattern, negated := strings.CutPrefix(pattern, "!"); doublestar.MatchUnvalidated(path.Clean(pattern), folder) {
				member = !negated
			}
		}
		return member
	}
}

// crates goes by name: Cargo records no folders, but gives a local crate no source.
func (r *reader) crates(lock string) membership {
	var parsed struct {
		Package []struct{ Name, Source string }
	}
	_ = toml.Unmarshal([]byte(r.Text(lock)), &parsed)
	local := map[string]bool{}
	for _, crate := range parsed.Package {
		if crate.Source == "" {
			local[crate.Name] = true
		}
	}
	return func(_, manifest string) bool {
		var crate struct{ Package struct{ Name string } }
		_ = toml.Unmarshal([]byte(r.Text(manifest)), &crate)
		return local[crate.Package.Name]
	}
}
