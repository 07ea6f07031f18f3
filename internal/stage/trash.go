package stage

// This file clears away what a commit has replaced or removed.

import (
	"sync/atomic"

	"github.com/gpudeb/gpudeb/internal/parallel"
	"golang.org/x/sys/unix"
)

// litter is a file or a small directory to remove in one job.
type litter struct {
	build
	within *bin
}

// bin is a large directory, which goes with the last of its contents.
type bin struct {
	litter
	left atomic.Int64
}

// emptyTrash removes the work directory. What cannot be cleared away now is left to the next Open.
func (p *plan) emptyTrash() {
	t := p.tree
	_ = parallel.EachOn(waiters, p.splitTrash(p.trash, nil), func(l litter) error {
		return t.do(func() error {
			err := removeKnown(t.work(l.slot), l.node, p.wanted)
			for dir := l.within; err == nil && dir != nil && dir.left.Add(-1) == 0; dir = dir.within {
				err = removeDir(t.work(dir.slot))
			}
			return err
		})
	})
	_ = t.do(func() error { return removeAll(t.work("")) })
}

// splitTrash replaces each large directory by its contents.
func (p *plan) splitTrash(trash []build, within *bin) (jobs []litter) {
	for _, b := range trash {
		var contents []build
		if countKnown(b.node) > smallJob {
			for base, child := range b.node.children {
				if child.disk != nil && !p.wanted[child] {
					contents = append(contents, build{b.slot + "/" + base, child})
				}
			}
		}
		if contents == nil {
			jobs = append(jobs, litter{b, within})
			continue
		}
		dir := &bin{litter: litter{b, within}}
		dir.left.Store(int64(len(contents)))
		jobs = append(jobs, p.splitTrash(contents, dir)...)
	}
	return jobs
}

func countKnown(n *node) int {
	count := 1
	for _, child := range n.children {
		if child.disk != nil {
			count += countKnown(child)
		}
	}
	return count
}

// removeKnown removes path, which was n on the disk, without listing it again. Files may have been moved out of it.
func removeKnown(path string, n *node, moved map[*node]bool) error {
	if !n.disk.isDir() {
		return unix.Unlink(path)
	}
	for base, child := range n.children {
		if child.disk != nil && !moved[child] {
			if err := removeKnown(path+"/"+base, child, moved); err != nil {
				return err
			}
		}
	}
	return removeDir(path)
}

// removeDir holds the directory open, so that its block is freed on closing. Otherwise the kernel frees it with the
// parent locked, and where that waits for the disk, as with ext4's discard, siblings cannot wait together.
func removeDir(path string) error {
	if fd, err := open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0); err == nil {
		defer unix.Close(fd) //nolint:errcheck // nothing was written
	}
	return unix.Rmdir(path)
}
