package client

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"vaglio/internal/model/gitref"
	"vaglio/internal/scanner/source"
)

// Origin is what to call the code in a folder. Any part may be empty.
type Origin struct {
	Branch, Commit, Release string
	// DefaultBranch is the repository's own.
	DefaultBranch string
	// Why says why the code did not get the name that one might expect.
	Why string
	// InCI says that a CI system runs the client.
	InCI bool
}

// Surroundings are what the client can see of where its code comes from.
type Surroundings struct {
	Checkout source.Checkout
	Project  Project
	// Branch and Commit are what the user named, if anything.
	Branch *string
	Commit string
	Getenv func(name string) string
}

// Locate decides what to call the code. The default branch's scans are everyone's baseline, so only
// that branch's own committed code gets its name. It refuses to judge a request by other code than the request's.
func (s Surroundings) Locate(ctx context.Context) (Origin, error) {
	b, inCI := detectBuild(s.Getenv)
	origin := Origin{Commit: cmp.Or(s.Checkout.Commit, b.commit), DefaultBranch: cmp.Or(b.defaultBranch, s.Checkout.DefaultBranch), InCI: inCI}
	var err error
	switch {
	case !inCI:
		s.nameOwnWork(&origin)
	case b.unknown:
		if origin.Branch = s.Checkout.Branch; s.isDefault(origin) {
			origin.Branch, origin.Why = "", "this CI system is not known, and may check a request out under its target's name"
		}
	case b.request != "" || b.mergeQueue:
		err = s.nameRequest(ctx, b, &origin)
	default:
		s.nameBuild(ctx, b, &origin)
	}
	if s.Branch != nil {
		origin.Branch, origin.Why = *s.Branch, ""
	}
	origin.Commit = cmp.Or(s.Commit, origin.Commit)
	return origin, err
}

// isDefault reports whether the origin's branch is the project's default one, or the repository's, which the project may yet take.
func (s Surroundings) isDefault(origin Origin) bool {
	stored, _ := gitref.Branch(origin.Branch)
	return stored != "" && (stored == s.Project.DefaultBranch || stored == origin.DefaultBranch)
}

// nameOwnWork names the code on someone's own machine.
func (s Surroundings) nameOwnWork(origin *Origin) {
	origin.Branch = s.Checkout.Branch
	changed := s.Checkout.Changed()
	if changed != "" {
		origin.Commit = "" // The scan must not count towards that commit's gate.
	}
	if !s.isDefault(*origin) {
		return
	}
	switch {
	case changed != "":
		origin.Why = changed + " is not committed"
	case s.Checkout.OutOfStep:
		origin.Why = "it has commits that are not pushed, or lacks some that are"
	default:
		return
	}
	origin.Branch = gitref.Local(origin.Branch)
}

// nameBuild names the code in the build of a branch or a tag.
func (s Surroundings) nameBuild(ctx context.Context, b build, origin *Origin) {
	checkout := s.Checkout
	unchecked := checkout.Commit == "" || b.commit == ""
	isBuilt := unchecked || checkout.Resolve(ctx, b.commit) == checkout.Commit
	otherCode := fmt.Sprintf("the build is of commit %.12s, and %.12s is checked out", b.commit, checkout.Commit)
	if b.tag != "" {
		if origin.Release = b.tag; !isBuilt {
			origin.Release, origin.Why = "", otherCode
		}
		return
	}
	origin.Branch = b.branch
	switch {
	case !s.isDefault(*origin):
		if !isBuilt && !checkout.Holds(ctx, b.commit) {
			origin.Why = otherCode
		}
	case !isBuilt:
		origin.Why = otherCode
	case b.indirect || strings.HasPrefix(b.branch, "refs/heads/"):
		origin.Why = "this kind of build names the default branch even when it is about other code"
	case checkout.Modified != "": // Untracked files are the build's own output.
		origin.Why = "the build has changed " + checkout.Modified
	}
	if origin.Why != "" {
		origin.Branch = ""
	}
}

// nameRequest names the code in the build of a pull or merge request.
func (s Surroundings) nameRequest(ctx context.Context, b build, origin *Origin) error {
	if origin.Branch = b.branch; b.request != "" && (b.fork || b.branch == "" || s.isDefault(*origin)) {
		origin.Branch = "pr-" + b.request + ":" + b.branch // No Git branch has a colon in its name.
	}
	if s.Branch != nil && *s.Branch != b.branch && *s.Branch == s.Project.DefaultBranch {
		return nil // The job scans the default branch on purpose.
	}
	checkout, head := s.Checkout, cmp.Or(b.head, b.commit)
	if b.checksOutBase {
		head = b.head
	}
	switch {
	case b.checksOutBase && (checkout.Commit == "" || head == ""):
		if s.Commit == "" || checkout.Commit == b.commit {
			return fmt.Errorf("under pull_request_target the default checkout is the base branch, and without Git and the event's file nothing shows that this is the request's code; %s", checkOutHead)
		}
	case checkout.Commit == "" || head == "":
	case !b.checksOutBase && b.commit != "" && strings.HasPrefix(checkout.Commit, b.commit):
	case checkout.Holds(ctx, head):
		// A merge that each job makes for itself has a different id in each.
		origin.Commit = checkout.Resolve(ctx, head)
	case b.checksOutBase:
		return fmt.Errorf("commit %.12s is checked out, which neither is nor merges the request's head %.12s: under pull_request_target the default checkout is the base branch; %s", checkout.Commit, head, checkOutHead)
	default:
		return fmt.Errorf("commit %.12s is checked out, which neither is nor merges the request's head %.12s; check the request out before this step", checkout.Commit, head)
	}
	return nil
}

const checkOutHead = "give the checkout step `ref: ${{ github.event.pull_request.head.sha }}` and run nothing from that code"

// BranchAdvice warns of a project whose default branch is not the repository's. It is empty when there is nothing to say.
func (s Surroundings) BranchAdvice(origin Origin) string {
	var difference string
	switch ours := s.Project.DefaultBranch; {
	case origin.DefaultBranch == "" && ours == "main" && s.Checkout.UsualBranch == "master":
		difference = "this repository has master and no main"
	case origin.DefaultBranch != "" && origin.DefaultBranch != ours && !s.Project.DefaultBranchAssumed:
		difference = "this repository's is " + origin.DefaultBranch
	default:
		return ""
	}
	return fmt.Sprintf("The default branch of %s is %s, but %s. A maintainer can change it in the project's settings.", s.Project.Name, s.Project.DefaultBranch, difference)
}
