package manifest

import (
	"path"
	"regexp"
	"strings"

	"vaglio/internal/scanner/engine/task"
)

type lazyPattern = func() *regexp.Regexp

// format describes one kind of manifest.
type format struct {
	purlType string
	read     func(*reader, *Manifest) error
	// locks are the files that would pin its dependencies, and howToLock says how to make one.
	locks     []string
	howToLock string
	// howToList says how to get an SBOM from a build tool that has no lock file.
	howToList string
	// listedInLock says that a lock file names every unconditional dependency, so that a stale one can be told.
	listedInLock bool
	// flat says that the file is expected to list indirect dependencies too.
	flat bool
	// unmatched says that the matcher reports these packages as a gap, whether they are locked or not.
	unmatched bool
}

const lockPython = "Commit a lock file, as from `uv lock` or `poetry lock`, or pin every dependency in a requirements.txt beside it."

var (
	pythonLocks = []string{"poetry.lock", "uv.lock", "pdm.lock", "Pipfile.lock", "pylock.toml"}

	pipRequirements = &format{purlType: "pypi", read: readRequirements, flat: true}
	pylock          = &format{purlType: "pypi", read: readPylock, flat: true}
	gemfile         = &format{purlType: "gem", read: readGemfile, locks: []string{"Gemfile.lock", "gems.locked"}, howToLock: "Run `bundle lock` and commit Gemfile.lock."}
	gradleBuild     = &format{
		purlType: "maven", read: readGradle, locks: []string{"gradle.lockfile"},
		howToLock: "Add `dependencyLocking { lockAllConfigurations() }`, run `gradle dependencies --write-locks` for this project and commit gradle.lockfile.",
	}
	msbuildProject = &format{
		purlType: "nuget", read: readMSBuild, locks: []string{"packages.lock.json"},
		howToLock: "Run `dotnet restore --use-lock-file` and commit packages.lock.json.",
	}

	// formats has each format under its file's name, or else its extension.
	formats = map[string]*format{
		"package.json": {
			purlType: "npm", read: readPackageJSON, listedInLock: true,
			locks:     []string{"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "deno.lock"},
			howToLock: "Commit a lock file, as from `npm install --package-lock-only` (bun.lockb cannot be read).",
		},
		"composer.json": {
			purlType: "composer", read: readComposer, listedInLock: true,
			locks: []string{"composer.lock"}, howToLock: "Run `composer update --no-install` and commit composer.lock.",
		},
		"Cargo.toml": {
			purlType: "cargo", read: readCargo, listedInLock: true,
			locks: []string{"Cargo.lock"}, howToLock: "Run `cargo generate-lockfile` and commit Cargo.lock.",
		},
		"pubspec.yaml": {
			purlType: "pub", read: readPubspec, listedInLock: true,
			locks: []string{"pubspec.lock"}, howToLock: "Run `dart pub get` and commit pubspec.lock.",
		},
		"pyproject.toml":  {purlType: "pypi", read: readPyproject, listedInLock: true, locks: pythonLocks, howToLock: lockPython},
		"setup.py":        {purlType: "pypi", read: readSetupPy, listedInLock: true, locks: pythonLocks, howToLock: lockPython},
		"setup.cfg":       {purlType: "pypi", read: readSetupCfg, listedInLock: true, locks: pythonLocks, howToLock: lockPython},
		"Pipfile":         {purlType: "pypi", read: readPipfile, listedInLock: true, locks: []string{"Pipfile.lock"}, howToLock: "Run `pipenv lock` and commit Pipfile.lock."},
		"environment.yml": condaEnvironment, "environment.yaml": condaEnvironment,
		"Gemfile": gemfile, "gems.rb": gemfile, ".gemspec": gemfile,
		"mix.exs":      {purlType: "hex", read: readMix, locks: []string{"mix.lock"}, howToLock: "Run `mix deps.get` and commit mix.lock."},
		"rebar.config": {purlType: "hex", read: readRebar, locks: []string{"rebar.lock"}, howToLock: "Run `rebar3 get-deps` and commit rebar.lock."},
		"pom.xml": {
			purlType: "maven", read: readPOM,
			howToList: "`mvn org.cyclonedx:cyclonedx-maven-plugin:makeAggregateBom` writes target/bom.json",
		},
		"build.gradle": gradleBuild, "build.gradle.kts": gradleBuild,
		"build.sbt": {purlType: "maven", read: readSbt, howToList: "the plugin sbt-sbom writes one"},
		".csproj":   msbuildProject, ".fsproj": msbuildProject, ".vbproj": msbuildProject,
		"packages.config":    {purlType: "nuget", read: readPackagesConfig, flat: true},
		"paket.lock":         {purlType: "nuget", read: readPaketLock, flat: true},
		"paket.dependencies": {purlType: "nuget", read: readPaket, locks: []string{"paket.lock"}, howToLock: "Run `paket install` and commit paket.lock."},
		"Package.swift":      {purlType: "swift", read: readSwift, locks: []string{"Package.resolved"}, unmatched: true},
		"Podfile":            {purlType: "cocoapods", read: readPodfile, locks: []string{"Podfile.lock"}, unmatched: true},
	}
	condaEnvironment = &format{purlType: "pypi", read: readCondaEnvironment, listedInLock: true, locks: pythonLocks, howToLock: lockPython}

	pylockName = task.LazyPattern(`^pylock(\.[^.]+)?\.toml$`)
)

func (r *reader) formatOf(name string) *format {
	base := path.Base(name)
	switch {
	case r.Requirements[name]:
		return pipRequirements
	case strings.HasPrefix(base, "pylock.") && pylockName().MatchString(base):
		return pylock
	case formats[base] != nil:
		return formats[base]
	}
	return formats[path.Ext(base)]
}
