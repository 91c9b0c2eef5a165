package lockfile

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// maxLineBytes passes over a minified file, whose one line tells nothing.
	maxLineBytes = 2000
	// versionWithin is how many lines below its name a package's version may stand.
	versionWithin = 4
	// maxMentions bounds the lines that are kept for one name.
	maxMentions = 1000
)

// lineIndex has the lines on which each name occurs as a word.
type lineIndex struct {
	lines    []string
	mentions map[string][]int
}

func indexLines(text string, packages []Package) lineIndex {
	index := lineIndex{mentions: map[string][]int{}}
	if strings.ContainsRune(text, 0) {
		return index // It is an archive or a program.
	}
	for _, p := range packages {
		index.mentions[foldName(p.Name)] = nil
	}
	index.lines = strings.Split(text, "\n")
	for number, line := range index.lines {
		if trimmed := strings.TrimSpace(line); len(line) > maxLineBytes || strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, "//") {
			index.lines[number] = ""
			continue
		}
		for word := range strings.FieldsFuncSeq(line, isBetweenWords) {
			name := nameIn(word)
			if known, wanted := index.mentions[name]; wanted && len(known) < maxMentions {
				index.mentions[name] = append(known, number)
			}
		}
	}
	return index
}

func isBetweenWords(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-/@", r)
}

// nameIn takes the name out of a word such as "node_modules/a/node_modules/@b/c" or "/c@1.2".
func nameIn(word string) string {
	const folder = "node_modules/"
	if at := strings.LastIndex(word, folder); at >= 0 {
		word = word[at+len(folder):]
	}
	word = strings.TrimPrefix(word, "/")
	if at := strings.LastIndexByte(word, '@'); at > 0 {
		word = word[:at]
	}
	return foldName(word)
}

// find returns the line that declares the package, or 0. Other packages mention it too, but more deeply
// indented than its own entry, and mostly without its exact version close by.
func (x lineIndex) find(p Package) int32 {
	best, bestRank := -1, []int(nil)
	for _, number := range x.mentions[foldName(p.Name)] {
		line := x.lines[number]
		distance := slices.IndexFunc(x.lines[number:min(number+versionWithin+1, len(x.lines))], func(line string) bool { return hasVersion(line, p.Version) })
		rank := []int{0, len(line) - len(strings.TrimLeft(line, " \t")), distance}
		if distance < 0 {
			rank[0] = 1
		}
		if best < 0 || slices.Compare(rank, bestRank) < 0 {
			best, bestRank = number, rank
		}
	}
	return int32(best + 1)
}

// hasVersion is false for a longer version, and for a range such as ^1.2.3.
func hasVersion(line, version string) bool {
	before, after, found := strings.Cut(line, version)
	return found && version != "" && strings.TrimRight(before, "0123456789.^~") == before && strings.TrimLeft(after, "0123456789.") == after
}
