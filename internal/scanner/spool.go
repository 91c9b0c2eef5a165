package scanner

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/protocol"
)

var spoolFileName = regexp.MustCompile(`^result-[A-Z2-7]{26}\.spool$`)

// SpoolDir is where the scanner that keeps its state in stateDir spools: on tmpfs where the system has one.
func SpoolDir(stateDir string) string {
	parent := os.TempDir()
	if info, err := os.Stat("/dev/shm"); err == nil && info.IsDir() {
		parent = "/dev/shm"
	}
	return filepath.Join(parent, fmt.Sprintf("vaglio-%d-%.12s", os.Getuid(), protocol.Digest([]byte(stateDir))))
}

// spool holds sealed results until they are acknowledged. It never evicts one to make room.
type spool struct {
	dir      string
	capacity int64
	mutex    sync.Mutex
	used     int64
}

func openSpool(dir string, capacity int64) (*spool, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// Anyone can make a folder of this name in a shared parent.
	var owner syscall.Stat_t
	if err := syscall.Lstat(dir, &owner); err != nil || owner.Mode&syscall.S_IFMT != syscall.S_IFDIR || int(owner.Uid) != os.Geteuid() {
		return nil, fmt.Errorf("the spool %s is not a folder of this user's; remove it or set --spool-dir", dir)
	}
	if owner.Mode&syscall.S_ISVTX != 0 {
		return nil, fmt.Errorf("the spool must be private, and %s is shared with other users; set --spool-dir to a folder inside it", dir)
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() && spoolFileName.MatchString(entry.Name()) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	var system syscall.Statfs_t
	if err := errors.Join(err, os.Chmod(dir, 0o700), syscall.Statfs(dir, &system)); err != nil {
		return nil, err
	}
	// A quarter is left for the others who use the file system, PostgreSQL among them.
	return &spool{dir: dir, capacity: min(capacity, int64(system.Blocks)*int64(system.Bsize)/4*3)}, nil //nolint:unconvert // Bsize differs by system.
}

func (s *spool) usage() int64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.used
}

// admit refuses a new run that would most likely only fail later.
func (s *spool) admit() error {
	if s.usage() >= s.capacity/10*9 {
		return errSpoolFull()
	}
	return nil
}

func errSpoolFull() error {
	return fault.SpoolFull.New("The scanner's spool is full of results that are still to be published.")
}

func (s *spool) errTooLarge() error {
	return fault.ResultTooLarge.New("The result is larger than the scanner's whole spool of %d bytes. Raise --spool-size, or give the scanner a larger tmpfs.", s.capacity)
}

// spoolFile is one result's pages and artifact, in any order.
type spoolFile struct {
	spool *spool
	file  *os.File
	// size is what the result needs so far, and crowded says that it did not get that. The spool's mutex guards both.
	size    int64
	crowded bool
}

// extent is a stretch of a file.
type extent struct {
	offset int64
	size   int
}

func (s *spool) create() (*spoolFile, error) {
	file, err := os.OpenFile(filepath.Join(s.dir, "result-"+rand.Text()+".spool"), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	return &spoolFile{spool: s, file: file}, fullDisk(err)
}

// add is safe for concurrent use. Once the spool is full it writes nothing more but goes on adding up
// sizes, to tell a result that can never fit from one that only has to wait.
func (f *spoolFile) add(data []byte) (extent, error) {
	place, granted, err := f.reserve(len(data))
	if granted {
		_, err = f.file.WriteAt(data, place.offset)
	}
	return place, fullDisk(err)
}

func (f *spoolFile) reserve(size int) (place extent, granted bool, err error) {
	s := f.spool
	s.mutex.Lock()
	defer s.mutex.Unlock()
	place = extent{f.size, size}
	switch {
	case f.size+int64(size) > s.capacity:
		return place, false, s.errTooLarge()
	case f.crowded:
	case s.used+int64(size) > s.capacity:
		// This result frees its space at once. Otherwise two large ones could block each other for ever.
		f.crowded, s.used, err = true, s.used-f.size, f.file.Truncate(0)
	default:
		s.used += int64(size)
	}
	f.size += int64(size)
	return place, !f.crowded, err
}

// whole returns an error if the spool had no room for some of the data. Call it after the last add.
func (f *spoolFile) whole() error {
	if f.crowded {
		return errSpoolFull()
	}
	return nil
}

func (f *spoolFile) remove() {
	_ = errors.Join(os.Remove(f.file.Name()), f.file.Close())
	f.spool.mutex.Lock()
	defer f.spool.mutex.Unlock()
	if !f.crowded {
		f.spool.used -= f.size
	}
	f.size = 0
}

// fullDisk turns "no space left" into an error after which the job is tried again later.
func fullDisk(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fault.SpoolFull.New("The scanner's disk or tmpfs is full.")
	}
	return err
}
