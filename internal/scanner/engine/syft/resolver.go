package syft

import (
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/anchore/syft/syft/file"
	"github.com/bmatcuk/doublestar/v4"

	"vaglio/internal/scanner/engine/task"
)

// resolver shows Syft the snapshot from its list of files, and opens only those that a cataloger asks for.
type resolver struct {
	root  string
	names []string
	// byExtension narrows a search, by the name under which Syft should see each file.
	byExtension map[string][]alias
	// requirements is the set of pip's files, which under any name are text in its format.
	requirements map[string]bool
	// opened has the names of the files that were read.
	opened sync.Map
}

type alias struct{ name, seenAs string }

func newResolver(root string, names []string) *resolver {
	r := &resolver{root: root, names: names, byExtension: map[string][]alias{}, requirements: map[string]bool{}}
	for _, name := range names {
		r.show(name, conventionalName(name))
	}
	return r
}

func (r *resolver) show(name, seenAs string) {
	r.byExtension[path.Ext(seenAs)] = append(r.byExtension[path.Ext(seenAs)], alias{name, seenAs})
}

// text is empty for a file that cannot be read, which the cataloger that opens it reports.
func (r *resolver) text(name string) string {
	content, _ := task.ReadText(filepath.Join(r.root, name))
	return content
}

func locationOf(name string) file.Location { return file.NewLocation("/" + name) }

func nameOf(location file.Location) string { return strings.TrimPrefix(location.RealPath, "/") }

func (r *resolver) HasPath(name string) bool {
	_, found := slices.BinarySearch(r.names, path.Clean("/" + name)[1:])
	return found
}

func (r *resolver) FilesByPath(names ...string) ([]file.Location, error) {
	var locations []file.Location
	for _, name := range names {
		if location := r.RelativeFileByPath(file.Location{}, name); location != nil {
			locations = append(locations, *location)
		}
	}
	return locations, nil
}

func (r *resolver) RelativeFileByPath(_ file.Location, name string) *file.Location {
	if !r.HasPath(name) {
		return nil
	}
	return new(locationOf(path.Clean("/" + name)[1:]))
}

func (r *resolver) FilesByGlob(patterns ...string) ([]file.Location, error) {
	const wildcards = `*?[]{}\`
	var names []string
	for _, pattern := range patterns {
		pattern = strings.TrimPrefix(pattern, "/")
		extension, lastPart := path.Ext(pattern), path.Base(pattern)
		// Most patterns start or end with plain text, which rules out a file faster than matching does.
		start, _ := doublestar.SplitPattern(pattern)
		start = strings.TrimPrefix(start, ".")
		end := lastPart[strings.LastIndexAny(lastPart, wildcards)+1:]
		for key, group := range r.byExtension {
			if extension != "" && !strings.ContainsAny(extension, wildcards) && key != extension {
				continue
			}
			for _, f := range group {
				if strings.HasSuffix(f.seenAs, end) && strings.Contains(f.seenAs, start) && doublestar.MatchUnvalidated(pattern, f.seenAs) {
					names = append(names, f.name)
				}
			}
		}
	}
	slices.Sort(names)
	return r.FilesByPath(slices.Compact(names)...)
}

// FilesByMIMEType finds nothing: only the catalogers of compiled programs ask, and those are not used.
func (r *resolver) FilesByMIMEType(...string) ([]file.Location, error) { return nil, nil }

func (r *resolver) AllLocations(context.Context) <-chan file.Location {
	all := make(chan file.Location, len(r.names))
	for _, name := range r.names {
		all <- locationOf(name)
	}
	close(all)
	return all
}

func (r *resolver) FileMetadataByLocation(location file.Location) (file.Metadata, error) {
	info, err := os.Stat(filepath.Join(r.root, nameOf(location)))
	return file.Metadata{FileInfo: info, Path: location.RealPath}, err
}

func (r *resolver) FileContentsByLocation(location file.Location) (io.ReadCloser, error) {
	name := nameOf(location)
	r.opened.Store(name, true)
	if !isText(name) && !r.requirements[name] {
		return os.Open(filepath.Join(r.root, name))
	}
	content, err := task.ReadText(filepath.Join(r.root, name))
	if err != nil {
		return nil, err
	}
	if r.requirements[name] {
		content, _ = splitRequirements(content)
	}
	return io.NopCloser(strings.NewReader(adapt(name, content))), nil
}
