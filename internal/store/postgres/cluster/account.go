package cluster

import (
	"os"
	"os/user"
	"strconv"
	"syscall"

	"vaglio/internal/model/fault"
)

// accountNames are tried in turn for a new cluster. initdb refuses an id that has no name.
var accountNames = []string{"postgres", "_postgres", "nobody"}

// account returns the unprivileged account that runs PostgreSQL if Vaglio runs as root. Otherwise it returns nil, for Vaglio's own user.
func (f folder) account() (*syscall.Credential, error) {
	if !isRoot() {
		return nil, nil
	}
	if info, err := os.Stat(f.cluster()); err == nil {
		owner := info.Sys().(*syscall.Stat_t)
		if owner.Uid == 0 {
			return nil, fault.PostgresFailed.New(
				"%s belongs to root, and PostgreSQL does not run as root: give it to an unprivileged account with chown -R", f.cluster())
		}
		return &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}, nil
	}
	for _, name := range accountNames {
		found, err := user.Lookup(name)
		if err != nil {
			continue
		}
		// macOS numbers nobody -2, which wraps to its real id.
		uid, _ := strconv.ParseInt(found.Uid, 10, 64)
		gid, _ := strconv.ParseInt(found.Gid, 10, 64)
		if uid != 0 {
			return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
		}
	}
	return nil, fault.PostgresFailed.New(
		"PostgreSQL does not run as root, and this system has no postgres or nobody account: add one, or start Vaglio as an ordinary user")
}

// chownTo makes the account the owner of the paths. A nil account changes nothing.
func chownTo(account *syscall.Credential, paths ...string) error {
	if account == nil {
		return nil
	}
	for _, path := range paths {
		if err := os.Lchown(path, int(account.Uid), int(account.Gid)); err != nil {
			return err
		}
	}
	return nil
}
