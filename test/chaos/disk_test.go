package chaos

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"vaglio/test/harness"
)

const diskOptions = "size=2g"

// disk is a tmpfs of the test's own, which is filled by shrinking it to what it holds.
type disk struct{ path string }

// mountDisk returns nil where this user may not mount one.
func (w *world) mountDisk(path string) *disk {
	w.must(os.MkdirAll(path, 0o700))
	if exec.Command("mount", "-t", "tmpfs", "-o", diskOptions+",mode=0700", "tmpfs", path).Run() != nil {
		return nil
	}
	w.t.Cleanup(func() { w.must(exec.Command("umount", "--lazy", path).Run()) })
	return &disk{path}
}

// fill leaves one block free, because a size of 0 means no limit. It loses to a writer that is quicker.
func (d *disk) fill() bool {
	return harness.Eventually(func() bool {
		var usage syscall.Statfs_t
		return syscall.Statfs(d.path, &usage) == nil && (usage.Bfree <= 1 || d.remount(fmt.Sprint("nr_blocks=", usage.Blocks-usage.Bfree+1)) == nil)
	})
}

func (d *disk) free() error { return d.remount(diskOptions) }

func (d *disk) remount(options string) error {
	return exec.Command("mount", "--options-mode", "ignore", "-o", "remount,"+options, "tmpfs", d.path).Run()
}
