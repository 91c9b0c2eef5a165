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

// shortcut returns a short link to the cluster for clients that cannot name its socket directly,
// or "" when they can. A comma would read as a list of hosts. TMPDIR may itself be too long.
func (f folder) shortcut() string {
	if len(f.cluster())+1+len(socketName) <= maxSocketPath && !strings.Contains(f.cluster(), ",") {
		return ""
	}
	digest := sha256.Sum256([]byte(f))
	return fmt.Sprintf("/tmp/vaglio-%d-%x", os.Geteuid(), digest[:12])
}

// socketFolder returns where clients find the socket. It makes or refreshes the shortcut.
func (f folder) socketFolder() (string, error) {
	link := f.shortcut()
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

func (f folder) removeShortcut() {
	if link := f.shortcut(); link != "" {
		_ = os.Remove(link) // One that stays is used again.
	}
}
