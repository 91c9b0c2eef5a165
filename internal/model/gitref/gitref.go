// Package gitref checks the names of branches, so that client and server agree on them.
package gitref

import (
	"strings"
	"unicode"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/safetext"
)

const maxBranchBytes = 255

// Label returns the name of a target or a release as it is stored, or says what is wrong with it.
func Label(what, name string) (string, error) {
	name = strings.TrimSpace(name)
	if safetext.Fit(name, maxBranchBytes) != name || strings.ContainsFunc(name, safetext.IsControl) {
		return "", fault.InvalidRequest.New("A %s's name is one line of at most %d bytes.", what, maxBranchBytes)
	}
	return name, nil
}

// Branch returns a branch's name as it is stored, or says what is wrong with it.
func Branch(name string) (string, error) {
	name = strings.TrimPrefix(strings.TrimSpace(name), "refs/heads/")
	if safetext.Fit(name, maxBranchBytes) != name || strings.ContainsFunc(name, unicode.IsControl) {
		return "", fault.InvalidRequest.New("A branch's name is one line of at most %d bytes.", maxBranchBytes)
	}
	return name, nil
}

// localPrefix has a colon, which no Git branch has in its name.
const localPrefix = "local:"

// Local is the name under which someone's own copy of a branch is scanned, so that it does not stand for the branch.
func Local(branch string) string { return localPrefix + branch }

// IsLocal reports whether Local made the name.
func IsLocal(name string) bool { return strings.HasPrefix(name, localPrefix) }
