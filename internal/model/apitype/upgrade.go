package apitype

import "vaglio/internal/model/finding"

// Upgrades lists what to do about the vulnerable packages of a standing, the most useful first.
type Upgrades struct {
	Upgrades []Upgrade `json:"upgrades"`
}

// Upgrade is one version of a package that has findings which count for the gate.
type Upgrade struct {
	Ecosystem string `json:"ecosystem"`
	Package   string `json:"package"`
	Version   string `json:"version"`
	// To is the lowest version that clears all advisories that have a fix. It is empty if none has.
	To string `json:"to"`
	// Major says that the step changes the first number of the version that is not zero, so that it may break callers.
	Major bool `json:"major"`
	// Closes counts the problems that the upgrade ends, and Severity is the worst of them, or else of those that remain.
	Closes   int              `json:"closes"`
	Severity finding.Severity `json:"severity"`
	// Exploited says that one of the package's advisories is known to be exploited.
	Exploited bool `json:"exploited"`
	// EPSS is the highest probability of exploitation among them, or 0 if none is known.
	EPSS float64 `json:"epss"`
	// Malware is to be removed, whatever To says.
	Malware bool `json:"malware"`
	// NoFix lists the advisories that name no fixed version.
	NoFix []string `json:"no_fix"`
	// Places are where the package is declared.
	Places []PackagePlace `json:"places"`
}

// PackagePlace is one file that declares a package.
type PackagePlace struct {
	Target     string             `json:"target"`
	Path       string             `json:"path"`
	Line       int32              `json:"line"`
	Dependency finding.Dependency `json:"dependency"`
}
