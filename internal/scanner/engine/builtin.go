package engine

import "vaglio/internal/scanner/engine/task"

// builtIn is an engine that is linked into the binary. Package child maps each name to its code.
type builtIn struct{ name, title, module string }

var builtIns = []builtIn{
	{task.Secrets, "Secrets (betterleaks)", "github.com/betterleaks/betterleaks"},
	{task.SBOM, "SBOM (Syft)", task.SyftModule},
}

func (b builtIn) version() string { return task.ModuleVersion(b.module) }
