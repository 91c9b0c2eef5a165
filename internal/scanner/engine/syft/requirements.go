package syft

import (
	"path"
	"path/filepath"
	"strings"

	"vaglio/internal/scanner/engine/manifest"
	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/source"
)

var (
	pipComment  = task.LazyPattern(`(^|\s)#.*`)
	pipOption   = task.LazyPattern(`^--?[a-z]`)
	pipEditable = task.LazyPattern(`^(-e|--editable)[=\s]*`)
	pipInclude  = task.LazyPattern(`(?:^|\s)(?:-r\s*|--requirement[=\s]\s*)("[^"]*"|'[^']*'|\S+)`)
)

// followIncludes shows Syft, as requirements files, all that those reach through "-r".
// It returns for each file the first include that is neither in the snapshot nor excluded.
func followIncludes(files *resolver, exclusions []string) (dangling map[string]string) {
	dangling = map[string]string{}
	var queue []string
	known, _ := files.FilesByGlob("**/*requirements*.txt")
	for _, location := range known {
		files.requirements[nameOf(location)], queue = true, append(queue, nameOf(location))
	}
	for ; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		_, includes := splitRequirements(files.text(name))
		for _, include := range includes {
			target := path.Join(path.Dir(name), include)
			inside := !path.IsAbs(include) && !strings.Contains(include, "://") && filepath.IsLocal(target)
			switch {
			case inside && files.HasPath(target):
				if !files.requirements[target] {
					files.requirements[target], queue = true, append(queue, target)
					files.show(target, target+"-requirements.txt")
				}
			case inside && source.Match(exclusions, target), manifest.IsInstalled(name):
			case dangling[name] == "":
				dangling[name] = include
			}
		}
	}
	return dangling
}

// splitRequirements parts a file of pip's into its requirements and the files that it includes.
// Options are left out: Syft keeps only a file's first error, so one would hide all that is unpinned below it.
func splitRequirements(content string) (requirements string, includes []string) {
	var kept, joined strings.Builder
	// A lone CR ends a line for pip too. The empty line ends a continuation at the end of the file.
	for physical := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content) + "\n\n") {
		if strings.Contains(physical, "#") {
			physical = pipComment().ReplaceAllString(physical, "")
		}
		part, continues := strings.CutSuffix(strings.TrimRight(physical, " \t\n"), `\`)
		if joined.WriteString(part); continues {
			continue
		}
		line := strings.TrimSpace(joined.String())
		joined.Reset()
		switch editable := strings.HasPrefix(line, "-e") || strings.HasPrefix(line, "--editable"); {
		case !strings.HasPrefix(line, "-"):
			kept.WriteString(line + "\n")
		case editable && (strings.Contains(line, "://") || strings.Contains(line, "git@")):
			// It is a dependency with no version.
			kept.WriteString(pipEditable().ReplaceAllString(line, "") + "\n")
		case pipOption().MatchString(line): // A list in a document such as system-requirements.txt is none.
			for _, match := range pipInclude().FindAllStringSubmatch(line, -1) {
				includes = append(includes, strings.Trim(match[1], `"'`))
			}
		}
	}
	return kept.String(), includes
}
