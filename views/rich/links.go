package rich

import (
	"fmt"
	"io/fs"
	"net/url"
	"regexp"
	"strings"

	"vaglio/internal/model/finding"
)

var advisoryID = regexp.MustCompile(`^[A-Z][A-Za-z]{1,11}-[A-Za-z0-9:._-]{1,60}$`)

// Web returns the address if it is a plain http(s) one, and else nothing.
func Web(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil ||
		len(address) > finding.MaxPath || strings.ContainsFunc(address, hidden) {
		return ""
	}
	return address
}

// CWE is the page of a weakness.
func CWE(number int) string {
	return fmt.Sprintf("https://cwe.mitre.org/data/definitions/%d.html", number)
}

// Advisory is the page of an advisory, or nothing if that is not an advisory's id.
func Advisory(id string) string {
	switch {
	case !advisoryID.MatchString(id):
		return ""
	case strings.HasPrefix(id, "CVE-"):
		return "https://nvd.nist.gov/vuln/detail/" + id
	}
	return "https://osv.dev/vulnerability/" + id
}

// Forge makes links into a repository's pages at one commit. Without both, its links are empty.
type Forge struct{ URL, Commit string }

// layout is where one kind of forge keeps a commit and a file, and how it names a line.
type layout struct{ commit, file, line string }

// layout goes by the host's name. GitLab and Gitea also redirect GitHub's form, so that serves for any other.
func (f Forge) layout() layout {
	host, _, _ := strings.Cut(f.URL[strings.Index(f.URL, "//")+2:], "/")
	switch {
	case strings.Contains(host, "gitlab"):
		return layout{"/-/commit/", "/-/blob/", "#L"}
	case host == "bitbucket.org":
		return layout{"/commits/", "/src/", "#lines-"}
	case host == "codeberg.org" || strings.Contains(host, "gitea") || strings.Contains(host, "forgejo"):
		return layout{"/commit/", "/src/commit/", "#L"}
	}
	return layout{"/commit/", "/blob/", "#L"}
}

func (f Forge) usable() bool { return Web(f.URL) != "" && strings.Trim(f.Commit, ".") != "" }

// CommitPage is the page of the commit.
func (f Forge) CommitPage() string {
	if !f.usable() {
		return ""
	}
	return f.URL + f.layout().commit + url.PathEscape(f.Commit)
}

// Line is the page of a file at a line, which may be 0. A path that leaves the repository has none.
func (f Forge) Line(file string, line int32) string {
	if !f.usable() || !fs.ValidPath(file) {
		return ""
	}
	layout := f.layout()
	address := f.URL + layout.file + url.PathEscape(f.Commit) + "/" + strings.ReplaceAll(url.PathEscape(file), "%2F", "/")
	if line > 0 {
		address += fmt.Sprint(layout.line, line)
	}
	return Web(address)
}
