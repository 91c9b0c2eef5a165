// Package syft is the built-in engine that lists a snapshot's packages. It is the only importer of Syft.
//
// It calls Syft's catalogers directly. Syft's own pipeline first sniffs the type of every file and
// builds a licence matcher, which takes longer than reading the lock files of most projects.
package syft

import (
	"context"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/pkg"
	"github.com/anchore/syft/syft/pkg/cataloger/cpp"
	"github.com/anchore/syft/syft/pkg/cataloger/dart"
	"github.com/anchore/syft/syft/pkg/cataloger/dotnet"
	"github.com/anchore/syft/syft/pkg/cataloger/elixir"
	"github.com/anchore/syft/syft/pkg/cataloger/erlang"
	"github.com/anchore/syft/syft/pkg/cataloger/githubactions"
	"github.com/anchore/syft/syft/pkg/cataloger/haskell"
	"github.com/anchore/syft/syft/pkg/cataloger/java"
	"github.com/anchore/syft/syft/pkg/cataloger/javascript"
	"github.com/anchore/syft/syft/pkg/cataloger/php"
	"github.com/anchore/syft/syft/pkg/cataloger/python"
	"github.com/anchore/syft/syft/pkg/cataloger/ruby"
	"github.com/anchore/syft/syft/pkg/cataloger/rust"
	"github.com/anchore/syft/syft/pkg/cataloger/swift"
	"github.com/anchore/syft/syft/pkg/cataloger/terraform"
	"golang.org/x/sync/errgroup"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/manifest"
	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/sbom"
)

// catalogers are set up from zero values, which turn off every remote look-up and local cache.
func catalogers() []pkg.Cataloger {
	return []pkg.Cataloger{
		javascript.NewLockCataloger(javascript.CatalogerConfig{IncludeDevDependencies: true}),
		python.NewPackageCataloger(python.CatalogerConfig{}),
		python.NewInstalledPackageCataloger(),
		newGoCataloger(),
		java.NewGradleLockfileCataloger(),
		newJarCataloger(),
		rust.NewCargoLockCataloger(),
		ruby.NewGemFileLockCataloger(),
		php.NewComposerLockCataloger(),
		dotnet.NewDotnetPackagesLockCataloger(),
		dotnet.NewDotnetDepsBinaryCataloger(dotnet.DefaultCatalogerConfig()),
		elixir.NewMixLockCataloger(),
		erlang.NewRebarLockCataloger(),
		dart.NewPubspecLockCataloger(),
		swift.NewSwiftPackageManagerCataloger(),
		swift.NewCocoapodsCataloger(),
		cpp.NewConanCataloger(),
		haskell.NewHackageCataloger(),
		terraform.NewLockCataloger(),
		githubactions.NewActionUsageCataloger(),
		githubactions.NewWorkflowUsageCataloger(),
	}
}

// inventory is what the catalogers found.
type inventory struct {
	packages      []pkg.Package
	relationships []artifact.Relationship
	errors        []error
	// manifests are those that no lock file covers.
	manifests []manifest.Manifest
	// dangling maps requirements files to an include of theirs that is not in the snapshot.
	dangling map[string]string
	places   map[declaration]sbom.Place
}

// Scan writes the snapshot's SBOM into the task's folder. It has no findings of its own.
func Scan(ctx context.Context, job *task.Task, _ finding.Sink) (finding.Coverage, error) {
	files := newResolver(job.Root, job.Files)
	found := inventory{dangling: followIncludes(files, job.Exclusions), places: map[declaration]sbom.Place{}}
	var mutex sync.Mutex
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, cataloger := range catalogers() {
		workers.Go(func() error {
			packages, relationships, err := cataloger.Catalog(ctx, files)
			mutex.Lock()
			defer mutex.Unlock()
			found.packages = append(found.packages, packages...)
			found.relationships = append(found.relationships, relationships...)
			found.errors = append(found.errors, err)
			return nil
		})
	}
	_ = workers.Wait()
	found.addManifests(files)
	found.addPlaces(files)

	document := newDocument(&found)
	coverage := assess(files, &found)
	coverage.Packages = len(*document.Components)
	return coverage, write(filepath.Join(job.Work, task.SBOMFile), document)
}
