package source

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// findChanges looks for one modified and one untracked file under folder, in submodules too.
func (c *Checkout) findChanges(ctx context.Context, top, folder string, notCode []string) error {
	note := func(field *string, name string) {
		path := filepath.Join(top, name)
		if !slices.ContainsFunc(notCode, func(other string) bool { return isOrHolds(other, path) }) {
			*field = cmp.Or(*field, strings.TrimPrefix(path, c.Top+"/"))
		}
	}
	// Git would start itself in each submodule, with settings that are not overridden, so those are visited below.
	// Files in Git LFS hold no code, and cannot be compared without their filter.
	entries, err := gitList(ctx, top, slices.Concat(withoutFilters(ctx, top), []string{
		"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty",
		"--", ":(literal)" + folder, ":(exclude,attr:filter=lfs)",
	})...)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name, untracked := strings.CutPrefix(entry, "?? "); !untracked {
			note(&c.Modified, entry[len("XY "):])
		} else if c.Untracked == "" && !looksLikeReport(filepath.Join(top, name)) {
			note(&c.Untracked, name)
		}
	}
	if entries, err = listFiles(ctx, top, folder, "-v", "--stage"); err != nil {
		return err
	}
	for _, entry := range entries {
		// An entry is "TAG MODE OBJECT STAGE\tNAME".
		details, name, _ := strings.Cut(entry, "\t")
		fields, path := strings.Fields(details), filepath.Join(top, name)
		switch {
		case fields[1] == "160000" && isWorkTree(path) && !isLink(path):
			if err := c.findChanges(ctx, path, path, notCode); err != nil {
				return err
			}
		case fields[0] != "H" && isRegular(path):
			// Status passes over a file that is marked assume-unchanged or skip-worktree.
			if gitLine(ctx, top, "hash-object", "--no-filters", "--", name) != fields[2] {
				note(&c.Modified, name)
			}
		}
	}
	return nil
}

// withoutFilters returns options that turn off the programs through which Git would pass a file to compare it.
func withoutFilters(ctx context.Context, top string) (options []string) {
	names, _ := git(ctx, top, "config", "--null", "--name-only", "--get-regexp", `^filter\.`)
	for name := range strings.FieldsFuncSeq(names, isNUL) {
		// Unlike -c, this form takes a name with "=" in it.
		options = append(options, "--config-env="+name+"="+emptyVariable)
	}
	return options
}

// isOrHolds reports whether path, which has no links in it, is the file named or lies in the folder named.
func isOrHolds(name, path string) bool {
	name, err := realPath(name)
	return err == nil && (path == name || strings.HasPrefix(path, name+"/"))
}

func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// isLink also counts a path that leads through one.
func isLink(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err != nil || resolved != path
}

var (
	reportName = regexp.MustCompile(`(?i)\.(sarif(\.json|\.gz)?|jsonl?\.gz|cdx\.(json|xml)|spdx(\.json)?)$`)
	dataName   = regexp.MustCompile(`(?i)\.(json|jsonl|ndjson|xml)$`)
	// reportStart matches what scanners write near the start of a report, and manifests and settings do not.
	reportStart = regexp.MustCompile(`^(\[\]|\{\}|null)$|"\$schema"\s*:\s*"[^"]*sarif|<bom\s|"(runs|results|matches|vulnerabilities|Issues)"\s*:\s*[\[{]|` +
		`"(SchemaVersion|bomFormat|spdxVersion|RuleID|SourceMetadata|Golang errors|generated_at|auditReportVersion|reportSchema|@programName|check_type|scanner_name|cwe_ids)"\s*:`)
)

// looksLikeReport tells a scanner's output from code, by its name and first bytes. An empty file
// counts as one: the shell makes it before it starts a command whose output goes there.
func looksLikeReport(path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 4<<10))
	return err == nil && (len(start) == 0 || reportName.MatchString(path) || dataName.MatchString(path) && reportStart.Match(bytes.TrimSpace(start)))
}
