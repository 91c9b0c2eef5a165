// Package gitref checks the names of branches, so that client and server agree on them.
package gitref

import (
	"strings"
	"unicode"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/safetext"
)

const maxBranchBytes = 255

// Branch returns a branch's name as it is stored, or says what is wrong with it.
func Branch(name string) (string, error) {
	name = strings.TrimPrefix(strings.TrimSpace(name), "refs/heads/")
	if safetext.Fit(name, maxBranchBytes) != name || strings.ContainsFunc(name, unicode.IsControl) {
		return "", fault.InvalidRequest.New("A branch's name is one line of at most %d bytes.", maxBranchBytes)
	}
	return name, nil
}
