package source

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// Checkout is what Git says about a folder. It is zero for a folder outside any work tree.
type Checkout struct {
	// Top is the top of the work tree.
	Top string
	// Branch is empty on a detached HEAD, and Commit before the first commit.
	Branch, Commit string
	// DefaultBranch is the branch that the remote's HEAD names, if Git has recorded it.
	DefaultBranch string
	// UsualBranch is "main" or "master", where the repository has just one of the two.
	UsualBranch string
	// OutOfStep says that the repository has a remote, and that Commit is not the tip of Branch there
	// as last fetched: some commits are not pushed, or not pulled.
	OutOfStep bool
	// Modified and Untracked each name one file in the folder that makes it differ from Commit.
	Modified, Untracked string
}

// Inspect asks Git about folder. Reports that lie in the tree are no change, nor is anything in notCode.
func Inspect(ctx context.Context, folder string, notCode ...string) (Checkout, error) {
	folder, err := realPath(folder)
	if err != nil {
		return Checkout{}, nil //nolint:nilerr // Packing the folder reports that it cannot be read.
	}
	top, found := workTreeOf(folder)
	if !found || isIgnored(ctx, top, folder) {
		return Checkout{}, nil
	}
	c := Checkout{Top: top, Commit: commitOf(ctx, top, "HEAD")}
	c.Branch = strings.TrimPrefix(gitLine(ctx, top, "symbolic-ref", "--quiet", "HEAD"), "refs/heads/")
	remote := mainRemote(ctx, top, c.Branch)
	if remote != "" {
		remoteBranches := "refs/remotes/" + remote + "/"
		c.DefaultBranch = strings.TrimPrefix(gitLine(ctx, top, "symbolic-ref", "--quiet", remoteBranches+"HEAD"), remoteBranches)
		c.OutOfStep = commitOf(ctx, top, remoteBranches+c.Branch) != c.Commit
	}
	usual := slices.DeleteFunc([]string{"main", "master"}, func(name string) bool {
		return name != c.Branch && commitOf(ctx, top, "refs/heads/"+name) == "" && commitOf(ctx, top, "refs/remotes/"+remote+"/"+name) == ""
	})
	if len(usual) == 1 {
		c.UsualBranch = usual[0]
	}
	return c, c.findChanges(ctx, top, folder, notCode)
}

// Changed names a file that makes the folder differ from its commit, or is empty.
func (c Checkout) Changed() string { return cmp.Or(c.Modified, c.Untracked) }

// Resolve returns the full id of the commit that an id, a short one or a tag's, stands for. It is empty if the repository lacks it.
func (c Checkout) Resolve(ctx context.Context, id string) string {
	return cmp.Or(commitOf(ctx, c.Top, id), c.parent(ctx, id))
}

// Holds reports whether the commit checked out is the one named, or merges or descends from it.
func (c Checkout) Holds(ctx context.Context, id string) bool {
	_, err := git(ctx, c.Top, "merge-base", "--is-ancestor", "--end-of-options", id, c.Commit)
	return err == nil || c.parent(ctx, id) != ""
}

// parent returns the parent whose id starts so. A shallow clone lacks the parents, but the commit still names them.
func (c Checkout) parent(ctx context.Context, start string) string {
	header, _, _ := strings.Cut(gitLine(ctx, c.Top, "cat-file", "commit", c.Commit), "\n\n")
	for line := range strings.SplitSeq(header, "\n") {
		if id, ok := strings.CutPrefix(line, "parent "); ok && strings.HasPrefix(id, start) {
			return id
		}
	}
	return ""
}

// Within returns the path of folder in the work tree, which is empty for its top and outside one.
func (c Checkout) Within(folder string) string {
	folder, _ = realPath(folder)
	if inside, ok := strings.CutPrefix(folder, c.Top+"/"); ok && c.Top != "" {
		return inside
	}
	return ""
}

// mainRemote names the remote that the team shares, or is empty when there is none. By convention
// that is "upstream" in the clone of a fork.
func mainRemote(ctx context.Context, top, branch string) string {
	remotes := strings.Fields(gitLine(ctx, top, "remote"))
	for _, name := range []string{"upstream", "origin", gitLine(ctx, top, "config", "--get", "branch."+branch+".remote")} {
		if slices.Contains(remotes, name) {
			return name
		}
	}
	return cmp.Or(remotes...)
}

func commitOf(ctx context.Context, top, reference string) string {
	return gitLine(ctx, top, "rev-parse", "--quiet", "--verify", "--end-of-options", reference+"^{commit}")
}

// gitLine is for questions to which Git answers "none" by failing.
func gitLine(ctx context.Context, top string, args ...string) string {
	output, _ := git(ctx, top, args...)
	return strings.TrimSpace(output)
}
