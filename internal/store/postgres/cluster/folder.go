package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// folder is the absolute path of the "postgres" folder inside the data folder. PostgreSQL's account
// owns only the cluster in it, not the locks, the log or the password.
type folder string

func folderOf(options Options) (folder, error) {
	dataDir, err := filepath.Abs(cmp.Or(options.DataDir, DefaultDataDir()))
	return folder(filepath.Join(dataDir, "postgres")), err
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }
func (f folder) dataDir() string         { return filepath.Dir(string(f)) }
func (f folder) cluster() string         { return f.path("data") }
func (f folder) passwordFile() string    { return f.path("password") }

// major returns the PostgreSQL version that wrote the cluster, or 0 when there is none yet.
func (f folder) major() (int, error) {
	file := filepath.Join(f.cluster(), "PG_VERSION")
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Lstat(f.cluster()); err == nil {
			return 0, fmt.Errorf("%s is damaged: it has no PG_VERSION; restore a backup into a new --data-dir", f.cluster())
		}
		return 0, nil
	}
	if err != nil {
		return 0, fmt.Errorf("read the data folder (run as the user who owns it): %w", err)
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return 0, fmt.Errorf("%s is damaged: %w", file, err)
	}
	return major, nil
}

// postmaster is the content of PostgreSQL's postmaster.pid.
type postmaster struct{ pid, socketFolder, status string }

// postmaster reads that file. The result is empty while the file is missing or half written.
func (f folder) postmaster() postmaster {
	text, _ := os.ReadFile(filepath.Join(f.cluster(), "postmaster.pid"))
	lines := strings.Split(string(text), "\n")
	if len(lines) < 8 {
		return postmaster{}
	}
	return postmaster{pid: lines[0], socketFolder: lines[4], status: strings.TrimSpace(lines[7])}
}

// appendDurably adds text to a private file and flushes it.
func appendDurably(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Sync(), file.Close())
}

// syncFolders calls fsync on folders, so that files created or renamed in them survive a power cut.
func syncFolders(folders ...string) error {
	for _, path := range folders {
		dir, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(dir.Sync(), dir.Close()); err != nil {
			return err
		}
	}
	return nil
}
