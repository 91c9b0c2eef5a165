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
