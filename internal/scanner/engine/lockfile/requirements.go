package lockfile

import (
	"strings"

	"vaglio/internal/scanner/engine/task"
)

// requirementLine matches the start of a requirement: its name, and its version if that is pinned.
var requirementLine = task.LazyPattern(`^([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*(?:===?\s*([^\s;,\\]+))?`)

// annotated is a requirement with the sources that its "# via" comment lists.
type annotated struct {
	*entry
	via []string
}

// readRequirements takes the graph from the comments that pip-compile and uv write. A file without those has none.
func readRequirements(tree Tree, name string) []*entry {
	requirements, hasComments := annotatedRequirements(tree.Text(name))
	if !hasComments {
		return nil
	}
	project := newProject()
	entries, byName := []*entry{project}, map[string]*entry{}
	for _, r := range requirements {
		entries, byName[foldName(r.Name)] = append(entries, r.entry), r.entry
	}
	for _, r := range requirements {
		direct := len(r.via) == 0
		for _, source := range r.via {
			if parent := byName[foldName(source)]; parent != nil {
				parent.needs = append(parent.needs, r.entry)
			} else if !strings.HasPrefix(source, "-c ") && !strings.HasPrefix(source, "--") {
				// It is "-r requirements.in", "shop (pyproject.toml)" or "shop". Constraints and overrides ask for nothing.
				direct = true
			}
		}
		if direct {
			project.needs = append(project.needs, r.entry)
		}
	}
	return entries
}

// annotatedRequirements reads both styles of comment: "# via a, b", and "# via" with one source on each further line.
func annotatedRequirements(text string) (requirements []annotated, hasComments bool) {
	// ownsComments is false after an option such as "-e .", whose comments are not the last requirement's.
	ownsComments, inList := false, false
	for line := range strings.Lines(text) {
		code, comment, _ := strings.Cut(line, "#")
		if match := requirementLine().FindStringSubmatch(code); match != nil {
			requirements, ownsComments = append(requirements, annotated{entry: &entry{Package: Package{match[1], match[2]}}}), true
		} else if strings.HasPrefix(line, "-") || strings.HasPrefix(line, "#") {
			ownsComments = false
		}
		sources, isVia := strings.CutPrefix(strings.TrimRight(comment, "\r\n")+" ", " via ")
		if inList = isVia || inList && strings.HasPrefix(comment, "   "); !inList || !ownsComments {
			continue
		}
		last := &requirements[len(requirements)-1]
		for source := range strings.SplitSeq(sources, ",") {
			if source = strings.TrimSpace(source); source != "" {
				last.via, hasComments = append(last.via, source), true
			}
		}
	}
	return requirements, hasComments
}
