// Package ecosystem names package registries as OSV does. The names are part of fingerprints, so they never change.
package ecosystem

import (
	"cmp"
	"strings"
)

// The registries of programming languages.
const (
	Go        = "Go"
	NPM       = "npm"
	PyPI      = "PyPI"
	Maven     = "Maven"
	Crates    = "crates.io"
	RubyGems  = "RubyGems"
	NuGet     = "NuGet"
	Packagist = "Packagist"
	Hex       = "Hex"
	Pub       = "Pub"
)

// GitHubActions is the ecosystem of the actions that workflows use.
const GitHubActions = "GitHub Actions"

// The Linux distributions whose packages are matched.
const (
	Debian     = "Debian"
	Ubuntu     = "Ubuntu"
	Alpine     = "Alpine"
	AlmaLinux  = "AlmaLinux"
	RockyLinux = "Rocky Linux"
	Wolfi      = "Wolfi"
)

var byVendor = map[string]string{
	"debian": Debian, "ubuntu": Ubuntu, "alpine": Alpine, "alma": AlmaLinux, "almalinux": AlmaLinux, "rocky": RockyLinux, "wolfi": Wolfi,
}

var byPURLType = map[string]string{
	"golang": Go, "npm": NPM, "pypi": PyPI, "maven": Maven, "cargo": Crates,
	"gem": RubyGems, "nuget": NuGet, "composer": Packagist, "hex": Hex, "pub": Pub,
}

// byToolName has the further names that scanners use in their reports.
var byToolName = map[string]string{
	"go": Go, "gomod": Go, "gobinary": Go, "go-module": Go,
	"yarn": NPM, "pnpm": NPM, "bun": NPM, "node-pkg": NPM,
	"pip": PyPI, "pipenv": PyPI, "poetry": PyPI, "uv": PyPI, "python": PyPI, "python-pkg": PyPI,
	"pom": Maven, "gradle": Maven, "jar": Maven, "sbt": Maven, "java-archive": Maven,
	"rustbinary": Crates, "rust-crate": Crates,
	"bundler": RubyGems, "gemspec": RubyGems,
	"dotnet": NuGet, "dotnet-core": NuGet,
	"composer-vendor": Packagist, "php-composer": Packagist,
	"dart-pub": Pub,
}

// OfPURLType returns the registry that a package URL's type stands for, or "".
func OfPURLType(purlType string) string { return byPURLType[purlType] }

// OfVendor returns the distribution that a system package's URL has as its namespace, or "".
func OfVendor(vendor string) string { return byVendor[strings.ToLower(vendor)] }

// Canonical returns OSV's name for what a scanner or a package URL calls an ecosystem. An unknown name stays as it is.
func Canonical(name string) string { return cmp.Or(byPURLType[name], byToolName[name], name) }

// Split parts a name such as "Debian:12" into the ecosystem and its release or repository.
func Split(name string) (ecosystem, suffix string) {
	ecosystem, suffix, _ = strings.Cut(name, ":")
	return ecosystem, suffix
}
