package report

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// roots are the absolute folders that may be the project's root, the most trusted first.
type roots []string

func newRoots(named string) roots {
	if strings.HasPrefix(named, "file:") {
		named = uriPath(named)
	}
	if named = slashed(named); named == "" {
		return nil
	}
	return roots{named}
}

// with adds a folder that the report declares.
func (r roots) with(folder string) roots {
	if folder = slashed(folder); !isAbsolute(folder) || folder == "/" {
		return r
	}
	return append(slices.Clip(r), folder)
}

// relative makes a path of any system project-relative. Outside every root it only loses its drive and leading dots and slashes.
func (r roots) relative(name string) string {
	name = slashed(name)
	for _, root := range r {
		if len(name) < len(root) || len(name) > len(root) && name[len(root)] != '/' {
			continue
		}
		if name[:len(root)] == root || hasDrive(root) && strings.EqualFold(name[:len(root)], root) {
			return strings.TrimPrefix(name[len(root):], "/")
		}
	}
	if hasDrive(name) {
		name = name[2:]
	}
	name = strings.TrimPrefix(name, "/")
	for strings.HasPrefix(name, "../") {
		name = name[3:]
	}
	if name == ".." {
		return ""
	}
	return name
}

// slashed cleans a path and gives it forward slashes.
func slashed(name string) string {
	if strings.Contains(name, "://") || strings.Contains(name, `\"`) {
		name = withoutSecrets(name)
	}
	name = path.Clean(strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "//?/"))
	switch {
	case name == ".":
		return ""
	case name[0] == '/' && hasDrive(name[1:]):
		return name[1:]
	}
	return name
}

func hasDrive(name string) bool {
	return len(name) >= 2 && name[1] == ':' && name[0]|0x20 >= 'a' && name[0]|0x20 <= 'z' &&
		(len(name) == 2 || name[2] == '/' || name[2] == '\\')
}

func isAbsolute(name string) bool {
	return strings.HasPrefix(name, "/") || strings.HasPrefix(name, `\`) || hasDrive(name)
}

// uriPath returns the path that a URI names; a host becomes its first folder. Tools write bare
// paths where a URI belongs, so "#", "?" and a stray "%" in a file's name are kept.
func uriPath(uri string) string {
	if scheme, rest, ok := strings.Cut(uri, ":"); ok && len(scheme) > 1 && !strings.Contains(scheme, "/") {
		switch {
		case strings.EqualFold(scheme, "file"):
			uri = strings.TrimPrefix(rest, "//localhost/")
			if uri != rest {
				uri = "/" + uri
			}
		case strings.HasPrefix(rest, "//"):
			rest, _, _ = strings.Cut(rest[2:], "?")
			host, _, _ := strings.Cut(rest, "/")
			uri = "/" + rest[strings.LastIndexByte(host, '@')+1:]
		}
	}
	if !strings.Contains(uri, "%") {
		return uri
	}
	decoded := make([]byte, 0, len(uri))
	for i := 0; i < len(uri); i++ {
		c := uri[i]
		if c == '%' && i+2 < len(uri) {
			if code, err := strconv.ParseUint(uri[i+1:i+3], 16, 8); err == nil {
				c, i = byte(code), i+2
			}
		}
		decoded = append(decoded, c)
	}
	return string(decoded)
}
