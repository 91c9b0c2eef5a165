package osv

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vaglio/internal/scanner/sbom"
)

// Matches has a summary of what was found for each version of a package that is not clean.
type Matches map[string]string

func (m Matches) add(line, summary string) {
	if m != nil && summary != "" {
		m[line] = summary
	}
}

// Digest is equal for two generations that give an SBOM the same findings.
func (m Matches) Digest() string {
	sum := sha256.New()
	for _, line := range slices.Sorted(maps.Keys(m)) {
		fmt.Fprintf(sum, "%s\n%s\n", line, m[line])
	}
	return hex.EncodeToString(sum.Sum(nil))
}

var separators = strings.NewReplacer("\t", " ", "\n", " ", "\x00", " ")

func (id identity) watchLine() string {
	return strings.ToValidUTF8(id.registry.name+"\t"+separators.Replace(id.nameInPack())+"\t"+separators.Replace(id.advisedVersion), " ")
}

// WatchList returns what Match would look up for a published SBOM, one version of a package a line. It is stored, so its form never changes.
func WatchList(components []sbom.Component) string {
	var lines []string
	for _, installed := range takeInventory(components, newOmissions(true)) {
		for _, versions := range installed {
			for _, in := range versions {
				lines = append(lines, in.watchLine())
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "\n")
}

// Watcher tells what one generation finds for many watch lists. Projects share most of their packages and most
// packages have no advisory, so it keeps each pack's index in memory and assesses each version once.
type Watcher struct {
	open  func(ecosystem string) (path string, err error)
	packs map[string]*watchedPack
	// assessed has the lines whose package some advisory names.
	assessed map[string]assessedLine
}

type assessedLine struct {
	summary    string
	advisories [][]string
}

type watchedPack struct {
	*packReader
	keys map[key]struct{}
	// last has the advisories of the package that was looked up last.
	lastName string
	last     []*advisory
}

// NewWatcher takes a function that returns the file of an ecosystem's pack, or "" if there is none. Close the Watcher after use.
func NewWatcher(open func(ecosystem string) (path string, err error)) *Watcher {
	return &Watcher{open: open, packs: map[string]*watchedPack{}, assessed: map[string]assessedLine{}}
}

// Close closes the packs.
func (w *Watcher) Close() {
	for _, pack := range w.packs {
		if pack != nil {
			pack.close()
		}
	}
}

// Look returns what Match would find, and the ids of each vulnerability, beginning with its rule.
func (w *Watcher) Look(watchList string) (matches Matches, advisories [][]string, err error) {
	matches = Matches{}
	for line := range strings.SplitSeq(watchList, "\n") {
		found, known := w.assessed[line]
		if !known {
			if found, err = w.assess(strings.Clone(line)); err != nil {
				return nil, nil, err
			}
		}
		matches.add(line, found.summary)
		advisories = append(advisories, found.advisories...)
	}
	return matches, advisories, nil
}

func (w *Watcher) assess(line string) (result assessedLine, err error) {
	ecosystem, rest, _ := strings.Cut(line, "\t")
	name, version, _ := strings.Cut(rest, "\t")
	pack, err := w.pack(ecosystem)
	if pack == nil {
		return result, err
	}
	if _, named := pack.keys[packageKey(name)]; !named {
		return result, nil
	}
	if pack.lastName != name {
		if pack.last, err = pack.find(packageKey(name)); err != nil {
			return result, err
		}
		pack.lastName = name
	}
	found, err := assess(pack.packReader, name, version, pack.last, newOrder(registryNamed(ecosystem)))
	result.summary = found.summary()
	for _, v := range found.vulnerabilities {
		result.advisories = append(result.advisories, v.advisoryIDs())
	}
	if err == nil {
		w.assessed[line] = result
	}
	return result, err
}

func (w *Watcher) pack(ecosystem string) (*watchedPack, error) {
	if pack, known := w.packs[ecosystem]; known || registryNamed(ecosystem) == nil {
		return pack, nil
	}
	path, err := w.open(ecosystem)
	if err != nil {
		return nil, err
	}
	if path == "" {
		w.packs[ecosystem] = nil
		return nil, nil
	}
	reader, err := openPack(path, ecosystem)
	if err != nil {
		return nil, err
	}
	pack := &watchedPack{packReader: reader, keys: map[key]struct{}{}}
	for number := range reader.root.Buckets {
		entries, err := reader.bucket(number)
		if err != nil {
			reader.close()
			return nil, err
		}
		for _, entry := range entries {
			if entry.key.isPackage() {
				pack.keys[entry.key] = struct{}{}
			}
		}
	}
	w.packs[ecosystem] = pack
	return pack, nil
}
