package rebase

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/carry"
	"github.com/gpudeb/gpudeb/source"
)

// releases opens both releases for a survey, each without the series and without a person's own files.
// Neither is read, nor git asked, before the survey has a question.
func (n *session) releases(ctx context.Context) (from, to carry.Release, err error) {
	patched, err := touchedFiles(n.stack)
	now := unpacked{n.stack.At(0), n.root, slices.AppendSeq(patched, maps.Keys(n.covered)), n.foreign(ctx)}
	m := n.state.Merged
	if m == nil || m.Old == "" {
		old := covering(n.old.pristine, onDisk(n.oldTree))
		bystanders := func() (func(files.Entry) bool, error) { return n.bystanders(), nil }
		return unpacked{old, n.oldTree, slices.Collect(maps.Keys(n.old.pristine)), bystanders}, now, err
	}
	objects := git.Repo(n.home).Objects(ctx)
	n.closers = append(n.closers, objects.Close)
	inGit := patches.TreeFunc(func(name string) (*patches.Blob, error) { return objects.Read(m.Old, name) })
	return committed{covering(n.old.pristine, inGit), ctx, n}, now, err
}

// foreign returns a function that makes a filter for what lies beside the new release in the tree.
func (n *session) foreign(ctx context.Context) func() (func(files.Entry) bool, error) {
	return func() (func(files.Entry) bool, error) {
		if n.state.Merged == nil {
			return n.bystanders(), nil
		}
		tagged, err := n.listing(ctx, n.state.Merged.New)()
		return func(e files.Entry) bool { return tagged[e.Path] == "" }, err
	}
}

// covering is a tree with some of its files replaced.
func covering(top patches.MapTree, rest patches.Tree) patches.Tree {
	return patches.TreeFunc(func(name string) (*patches.Blob, error) {
		if blob, covered := top[name]; covered {
			return blob, nil
		}
		return rest.Read(name)
	})
}

// onDisk reads the files below dir, and keeps nothing in memory.
func onDisk(dir string) patches.Tree {
	return patches.TreeFunc(func(name string) (*patches.Blob, error) {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		blob, err := files.ReadBlob(root, name)
		return (*patches.Blob)(blob), err
	})
}

// unpacked is a release that lies in a directory.
type unpacked struct {
	patches.Tree
	dir     string
	patched []string // the files that the disk may not have as the release does
	foreign func() (func(files.Entry) bool, error)
}

// Scan implements carry.Release. A file that is too large for people to edit is not worth searching.
func (r unpacked) Scan(wanted func(name string) bool, visit func(name string, data []byte)) error {
	isForeign, err := r.foreign()
	if err != nil {
		return err
	}
	done := map[string]bool{}
	for _, name := range r.patched {
		blob, err := r.Read(name)
		if err != nil {
			return err
		}
		if blob != nil && !done[name] && wanted(name) {
			visit(name, blob.Data)
		}
		done[name] = true
	}
	entries, err := files.List(r.dir, func(e files.Entry) bool {
		return isNotUpstream(e) || isForeign(e) || !e.IsDir() && (!e.Type().IsRegular() || done[e.Path] || !wanted(e.Path))
	})
	if err != nil {
		return err
	}
	buffers := sync.Pool{New: func() any { return new(bytes.Buffer) }}
	return parallel.Each(slices.DeleteFunc(entries, files.Entry.IsDir), func(e files.Entry) error {
		file, err := os.Open(filepath.Join(r.dir, e.Path))
		if err != nil {
			return err
		}
		defer file.Close()
		buffer := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(buffer)
		buffer.Reset()
		size, err := buffer.ReadFrom(io.LimitReader(file, limits.Text+1))
		if size <= limits.Text {
			visit(e.Path, buffer.Bytes())
		}
		return err
	})
}

// committed is the old release, as the repository has it.
type committed struct {
	patches.Tree
	ctx context.Context
	n   *session
}

// Scan implements carry.Release. Only what has changed since is of interest.
func (r committed) Scan(wanted func(name string) bool, visit func(name string, data []byte)) error {
	m := r.n.state.Merged
	older, newer := r.n.listing(r.ctx, m.Old), r.n.listing(r.ctx, m.New)
	was, wasErr := older()
	now, nowErr := newer()
	if err := errors.Join(wasErr, nowErr); err != nil {
		return err
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(was)), func(name string) bool {
		return was[name] == now[name] || source.InDebian(name) || !wanted(name)
	})
	// Unpacking is git's work, so each processor gets a process.
	shares := slices.Collect(slices.Chunk(names, len(names)/runtime.GOMAXPROCS(0)+1))
	return parallel.Each(shares, func(share []string) error {
		return git.Repo(r.n.home).ReadEach(r.ctx, was, share, func(name string, file *patches.Blob) {
			visit(name, file.Data)
		})
	})
}
