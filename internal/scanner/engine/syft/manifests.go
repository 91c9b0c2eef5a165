package syft

import (
	"path"
	"slices"
	"strings"

	"vaglio/internal/scanner/source"
)

var (
	pythonLocks = []string{"poetry.lock", "uv.lock", "pdm.lock", "Pipfile.lock", "requirements.txt"}
	nugetLocks  = []string{"packages.lock.json"}
	// locks maps a manifest's name, or its extension, to the files that would pin its dependencies.
	locks = map[string][]string{
		"package.json":     {"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "deno.lock"},
		"pyproject.toml":   pythonLocks,
		"setup.py":         pythonLocks,
		"Pipfile":          {"Pipfile.lock"},
		"environment.yml":  nil,
		"Cargo.toml":       {"Cargo.lock"},
		"Gemfile":          {"Gemfile.lock"},
		"composer.json":    {"composer.lock"},
		"mix.exs":          {"mix.lock"},
		"pubspec.yaml":     {"pubspec.lock"},
		"build.gradle":     {"gradle.lockfile"},
		"build.gradle.kts": {"gradle.lockfile"},
		"build.sbt":        nil,
		"Package.swift":    {"Package.resolved"},
		"Podfile":          {"Podfile.lock"},
		"packages.config":  nil,
		".csproj":          nugetLocks,
		".fsproj":          nugetLocks,
		".vbproj":          nugetLocks,
	}
)

// withoutLock lists the manifests that have no lock file beside them, and belong to no workspace above them.
func withoutLock(files *resolver) (manifests source.Paths) {
	above := workspaces{files: files, members: map[string]membership{}}
	for _, name := range files.names {
		candidates, isManifest := locks[path.Base(name)]
		if !isManifest {
			candidates, isManifest = locks[path.Ext(name)]
		}
		if isManifest && !isInstalled(name) && !slices.ContainsFunc(candidates, func(lock string) bool {
			return files.HasPath(path.Join(path.Dir(name), lock)) || above.hold(name, lock)
		}) {
			manifests.Add(name)
		}
	}
	return manifests
}

// isInstalled tells the files that came with a package, which nobody in the project can mend.
func isInstalled(name string) bool {
	return slices.ContainsFunc([]string{"/node_modules/", "/site-packages/", "/dist-packages/"},
		func(folder string) bool { return strings.Contains("/"+name, folder) })
}
