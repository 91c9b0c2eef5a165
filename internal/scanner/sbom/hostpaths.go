package sbom

import (
	"cmp"
	"slices"
	"strings"
)

// roots are folders that hold the project, longest first, with forward slashes and none at either end.
type roots []string

func newRoots(folders ...string) roots {
	var r roots
	for _, folder := range folders {
		if root := strings.Trim(withoutScheme(strings.ReplaceAll(folder, `\`, "/")), "/"); root != "" && isAbsolute(folder) {
			r = append(r, root)
		}
	}
	slices.SortFunc(r, func(a, b string) int { return len(b) - len(a) })
	return r
}

// relative returns what follows the root in an absolute path with forward slashes.
func (r roots) relative(path string) (string, bool) {
	if !isAbsolute(path) {
		return "", false
	}
	path = strings.TrimLeft(withoutScheme(path), "/")
	for _, root := range r {
		if len(path) >= len(root) && strings.EqualFold(path[:len(root)], root) && (len(path) == len(root) || path[len(root)] == '/') {
			return cmp.Or(strings.TrimLeft(path[len(root):], "/"), "."), true
		}
	}
	return "", false
}

// stripPaths replaces each absolute path in a text with its place in the project, or else its last element.
func (r roots) stripPaths(value string) string {
	if strings.IndexByte(value, '/') < 0 && strings.IndexByte(value, '\\') < 0 {
		return value
	}
	var out strings.Builder
	done := 0
	for i := 0; i < len(value); i++ {
		if !startsPath(value, i) {
			continue
		}
		end := pathEnd(value, i)
		path := strings.ReplaceAll(value[i:end], `\`, "/")
		relative, ok := r.relative(path)
		if !ok {
			relative = lastElement(path)
		}
		out.WriteString(value[done:i])
		out.WriteString(relative)
		done, i = end, end-1
	}
	if done == 0 {
		return value
	}
	return out.String() + value[done:]
}

// startsPath reports whether an absolute path begins at i, as opposed to part of a URL, name or phrase.
func startsPath(value string, i int) bool {
	if i == 0 {
		return isAbsolute(value)
	}
	rest, before := value[i:], value[i-1]
	if isWordByte(before) {
		// A compiler's option, as in -I/home/build/include.
		return rest[0] == '/' && i >= 2 && value[i-2] == '-' && (i == 2 || value[i-3] == ' ') && isAbsolute(rest)
	}
	if !isAbsolute(rest) {
		return false
	}
	if rest[0] != '/' {
		return true
	}
	if before == ':' {
		// Not the slashes of a URL, nor a CPE of the form cpe:/a:vendor.
		return !strings.HasSuffix(value[:i], "cpe:") && (!strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "///"))
	}
	return strings.IndexByte(" \t\r\n\"'`=,;|([{<>@#", before) >= 0 && strings.Contains(rest[1:pathEnd(rest, 0)], "/")
}

// pathEnd goes past spaces while the path seems to go on, as in C:\Program Files\tool.
func pathEnd(value string, start int) int {
	end := start
	for i, words := start, 0; i < len(value) && words < 3; i++ {
		switch c := value[i]; {
		case strings.IndexByte("\t\r\n\"`<>|,;", c) >= 0:
			return end
		case c == ' ' && isAbsolute(value[i+1:]), c == ':' && words > 0:
			return end
		case c == ' ':
			words++
		case c == '/' || c == '\\' || words == 0:
			end, words = i+1, 0
		}
	}
	return end
}

func isAbsolute(path string) bool {
	if len(path) < 2 {
		return false
	}
	switch path[0] {
	case '/':
		rest := strings.TrimLeft(path[:min(len(path), 8)], "/")
		return rest != "" && rest[0] != ' ' && rest[0] != '*'
	case '~':
		return isSlash(path[1])
	case '\\':
		return len(path) > 2 && path[1] == '\\' && (isWordByte(path[2]) || path[2] == '?') || strings.HasPrefix(path, `\Users\`)
	}
	if letter := path[0] | 0x20; path[1] == ':' && letter >= 'a' && letter <= 'z' {
		// In a CPE a backslash escapes punctuation, as in cpe:2.3:a:\@scope.
		return len(path) > 3 && isSlash(path[2]) && (isWordByte(path[3]) || path[3] == '\\')
	}
	return len(withoutScheme(path)) < len(path)
}

// withoutScheme turns a file URL into its path.
func withoutScheme(path string) string {
	const scheme = "file:"
	if len(path) > len(scheme) && isSlash(path[len(scheme)]) && strings.EqualFold(path[:len(scheme)], scheme) {
		return path[len(scheme):]
	}
	return path
}

// isInHome reports whether the path lies in someone's home folder.
func isInHome(path string) bool {
	return (strings.HasPrefix(path, "/home/") || strings.HasPrefix(path, "/Users/")) && strings.Count(path, "/") > 2
}

// lastElement returns the file's name, unless that would be a person's.
func lastElement(path string) string {
	path = strings.TrimRight(path, "/")
	cut := strings.LastIndexByte(path, '/') + 1
	if strings.HasSuffix(path[:cut], "/home/") || strings.HasSuffix(path[:cut], "/Users/") {
		return "."
	}
	return cmp.Or(path[cut:], ".")
}

func isSlash(c byte) bool { return c == '/' || c == '\\' }

func isWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c >= 0x80
}
