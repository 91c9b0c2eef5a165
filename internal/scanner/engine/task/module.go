package task

import (
	"runtime/debug"
	"strings"
)

// SyftModule is the module behind the SBOM engine.
const SyftModule = "github.com/anchore/syft"

// ModuleVersion returns the version of a module that is linked into this binary.
func ModuleVersion(path string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == path {
				return strings.TrimPrefix(module.Version, "v")
			}
		}
	}
	return ""
}
