package syft

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"
)

// membership says whether a lock file covers the manifest in a folder, which is relative to the lock file's own.
// A file that cannot be parsed has no members; Syft reports why.
type membership func(folder, manifest string) bool

// workspaces reads each lock file at most once.
type workspaces struct {
	files   *resolver
	members map[string]membership
}

// hold reports whether a lock file of that name, in a folder above the manifest's, covers it.
func (w workspaces) hold(manifest, lockName string) bool {
	for top := path.Dir(manifest); top != "."; {
		top = path.Dir(top)
		lock := path.Join(top, lockName)
		if !w.files.HasPath(lock) {
			continue
		}
		if w.members[lock] == nil {
			w.members[lock] = w.read(lock)
		}
		if w.members[lock](strings.TrimPrefix(path.Dir(manifest), top+"/"), manifest) {
			return true
		}
	}
	return false
}

var (
	yarnWorkspace = lazyPattern(`@workspace:([^"]+)"\r?\n`)
	uvMember      = lazyPattern(`source = \{ (?:editable|virtual|directory) = "([^"]+)"`)
	pnpmImporters = lazyPattern(`importers:\r?\n((?:(?: .*|\r)?\n)*)`)
	pnpmImporter  = lazyPattern(`(?m)^  ['"]?([^\s'"][^'"\n]*?)['"]?:`)
	pubMember     = lazyPattern(`(?m)^resolution:\s*['"]?workspace`)
)

func (w workspaces) read(lock string) membership {
	switch path.Base(conventionalName(lock)) {
	case "package-lock.json", "deno.lock":
		var parsed struct {
			Packages  map[string]struct{}
			Workspace struct{ Members map[string]struct{} }
		}
		_ = json.Unmarshal([]byte(w.files.text(lock)), &parsed)
		return func(folder, _ string) bool {
			_, npm := parsed.Packages[folder]
			_, deno := parsed.Workspace.Members[folder]
			return npm || deno
		}
	case "pnpm-lock.yaml":
		return matched(pnpmImporter().FindAllStringSubmatch(strings.Join(pnpmImporters().FindAllString(w.files.text(lock), -1), ""), -1))
	case "yarn.lock":
		if content := w.files.text(lock); !strings.Contains(content, yarnClassic) {
			return matched(yarnWorkspace().FindAllStringSubmatch(content, -1))
		}
		return w.declaredBeside(lock)
	case "bun.lock":
		return w.declaredBeside(lock)
	case "uv.lock":
		return matched(uvMember().FindAllStringSubmatch(w.files.text(lock), -1))
	case "Cargo.lock":
		return w.crates(lock)
	case "mix.lock":
		return func(_, manifest string) bool { return strings.Contains(w.files.text(manifest), "lockfile:") }
	case "pubspec.lock":
		return func(_, manifest string) bool { return pubMember().MatchString(w.files.text(manifest)) }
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
func (w workspaces) declaredBeside(lock string) membership {
	content := []byte(w.files.text(path.Join(path.Dir(lock), "package.json")))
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
func (w workspaces) crates(lock string) membership {
	var parsed struct {
		Package []struct{ Name, Source string }
	}
	_ = toml.Unmarshal([]byte(w.files.text(lock)), &parsed)
	local := map[string]bool{}
	for _, crate := range parsed.Package {
		if crate.Source == "" {
			local[crate.Name] = true
		}
	}
	return func(_, manifest string) bool {
		var crate struct{ Package struct{ Name string } }
		_ = toml.Unmarshal([]byte(w.files.text(manifest)), &crate)
		return local[crate.Package.Name]
	}
}
