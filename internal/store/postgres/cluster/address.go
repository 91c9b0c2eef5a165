package cluster

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	socketName    = ".s.PGSQL.5432"
	maxSocketPath = 100
)

// socketLink returns the path of a symbolic link through which clients reach the socket, or "" if they need none.
// They need one if the real path is too long for a socket, or has a comma, which libpq reads as a list of hosts.
// The link is in /tmp because TMPDIR may be too long as well.
func (f folder) socketLink() string {
	if len(f.cluster())+1+len(socketName) <= maxSocketPath && !strings.Contains(f.cluster(), ",") {
		return ""
	}
	digest := sha256.Sum256([]byte(f))
	return fmt.Sprintf("/tmp/vaglio-%d-%x", os.Geteuid(), digest[:12])
}

// socketFolder returns the folder in which clients find the socket. It creates the link, or renews its timestamp.
func (f folder) socketFolder() (string, error) {
	link := f.socketLink()
	if link == "" {
		return f.cluster(), nil
	}
	if err := os.Symlink(f.cluster(), link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("link to PostgreSQL's socket, whose own path is too long: %w", err)
	}
	info, err := os.Lstat(link)
	if err != nil {
		return "", err
	}
	if target, _ := os.Readlink(link); target != f.cluster() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return "", fmt.Errorf("%s is not Vaglio's link to %s: remove it, or choose a shorter --data-dir", link, f.cluster())
	}
	return link, unix.Lutimes(link, nil)
}

// url returns an address that both pgx and PostgreSQL's own programs read.
func (f folder) url() (string, error) {
	password, err := os.ReadFile(f.passwordFile())
	if err != nil {
		return "", fmt.Errorf("read the database's password: %w", err)
	}
	host, err := f.socketFolder()
	if err != nil {
		return "", err
	}
	// Each part is spelt out, so that no PG* variable of the operator's fills it in.
	query := url.Values{"host": {host}, "port": {"5432"}, "sslmode": {"disable"}}
	address := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(role, strings.TrimSpace(string(password))),
		Path:     "/postgres",
		RawQuery: strings.ReplaceAll(query.Encode(), "+", "%20"), // libpq reads + as itself.
	}
	return address.String(), nil
}

func (f folder) removeSocketLink() {
	if link := f.socketLink(); link != "" {
		_ = os.Remove(link) // If this fails, the next start reuses the link.
	}
}
