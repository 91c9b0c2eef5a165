package sbom

import "slices"

// maxPaths bounds the files listed for one component.
const maxPaths = 100

// renameGraph returns the dependencies under their new references, with one entry for each
// and without those that name nothing in the document.
func renameGraph(dependencies []dependency, refs map[text]text) []dependency {
	var graph []dependency
	entries := map[text]*list[text]{}
	for _, d := range dependencies {
		ref := refs[d.Ref]
		if ref == "" {
			continue
		}
		targets := entries[ref]
		if targets == nil {
			targets = new(list[text])
			entries[ref], graph = targets, append(graph, dependency{ref, targets})
		}
		if d.DependsOn == nil {
			continue
		}
		for _, target := range *d.DependsOn {
			if renamed := refs[target]; renamed != "" {
				*targets = append(*targets, renamed)
			}
		}
	}
	for _, targets := range entries {
		slices.Sort(*targets)
		*targets = slices.Compact(*targets)
	}
	return graph
}

// inheritLockFiles gives packages the path of their lock file, which Trivy writes
// as a component that depends on them.
func inheritLockFiles(components []*component, graph []dependency) {
	var lockFiles []*component
	eachComponent(components, func(c *component) {
		if c.isLockFile() {
			lockFiles = append(lockFiles, c)
		}
	})
	if len(lockFiles) == 0 {
		return
	}
	byRef, edges := map[text]*component{}, map[text][]text{}
	eachComponent(components, func(c *component) { byRef[c.Ref] = c })
	for _, d := range graph {
		edges[d.Ref] = *d.DependsOn
	}
	for _, file := range lockFiles {
		for queue := slices.Clone(edges[file.Ref]); len(queue) > 0; queue = queue[1:] {
			if c := byRef[queue[0]]; c != nil && !c.isLockFile() && c.addPath(file.Name) {
				queue = append(queue, edges[c.Ref]...)
			}
		}
	}
}

func (c *component) isLockFile() bool {
	return c.Type == "application" && slices.Contains(c.Properties, property{"aquasecurity:trivy:Class", "lang-pkgs"})
}

// addPath records a file that declares the component, and reports whether that is news.
func (c *component) addPath(path text) bool {
	known := &c.Evidence.Occurrences
	if path == "" || len(*known) >= maxPaths || slices.Contains(*known, occurrence{path}) {
		return false
	}
	*known = append(*known, occurrence{path})
	return true
}

// paths lists the files that declare the component, by its properties and its evidence.
func (c *component) paths() (paths []string) {
	add := func(path text) {
		if len(paths) < maxPaths && !slices.Contains(paths, string(path)) {
			paths = append(paths, string(path))
		}
	}
	for _, p := range c.Properties {
		if p.isLocation() {
			add(p.Value)
		}
	}
	for _, o := range c.Evidence.Occurrences {
		add(o.Location)
	}
	return paths
}
