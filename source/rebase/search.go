package rebase

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/source"
)

// release is one for a survey. The files that the series has touched come from Tree, and the others from rest.
type release struct {
	patches.Tree
	touched []string
	rest    scan
}

type scan func(wanted func(name string) bool, visit func(name string, data []byte)) error

// releases opens both releases for a survey, each without the series and without a person's own files.
// Neither is read, nor git asked, before the survey has a question.
func (n *session) releases(ctx context.Context) (from, to release, err error) {
	from = release{n.old.pristine, slices.Collect(maps.Keys(n.old.pristine)), n.onDisk(ctx, n.oldTree, "")}
	patched, err := touchedFiles(n.stack)
	to = release{n.stack.At(0), slices.AppendSeq(patched, maps.Keys(n.covered)), n.onDisk(ctx, n.root, "")}
	if m := n.state.Merged; m != nil {
		to.rest = n.onDisk(ctx, n.root, m.New)
		if m.Old != "" {
			from.rest = n.changedBetween(ctx, m.Old, m.New)
		}
	}
	return from, to, err
}

// Scan implements carry.Scanner.
func (r release) Scan(wanted func(name string) bool, visit func(name string, data []byte)) error {
	done := map[string]bool{}
	for _, name := range r.touched {
		blob, err := r.Read(name)
		if err != nil {
			return err
		}
		if blob != nil && !done[name] && wanted(name) {
			visit(name, blob.Data)
		}
		done[name] = true
	}
	return r.rest(func(name string) bool { return !done[name] && wanted(name) }, visit)
}

// onDisk scans a release that lies in a directory. If it is a commit's, whatever that lacks is no part of it.
// A file that is too large for people to edit is not worth searching.
func (n *session) onDisk(ctx context.Context, dir, commit string) scan {
	return func(wanted func(string) bool, visit func(string, []byte)) error {
		isForeign := n.bystanders()
		if commit != "" {
			tagged, err := n.listing(ctx, commit)()
			if err != nil {
				return err
			}
			isForeign = func(e files.Entry) bool { return tagged[e.Path] == "" }
		}
		entries, err := files.List(dir, func(e files.Entry) bool { return isNotUpstream(e) || isForeign(e) })
		if err != nil {
			return err
		}
		var names []string
		for _, e := range entries {
			if e.Type().IsRegular() && wanted(e.Path) {
				names = append(names, e.Path)
			}
		}
		return files.ReadEach(files.Dir(dir), names, limits.Text, func(name string, data []byte) error {
			if len(data) <= limits.Text {
				visit(name, data)
			}
			return ctx.Err()
		})
	}
}

// changedBetween scans the older of two commits, and visits only what the newer has otherwise.
func (n *session) changedBetween(ctx context.Context, older, newer string) scan {
	return func(wanted func(string) bool, visit func(string, []byte)) error {
		listOlder, listNewer := n.listing(ctx, older), n.listing(ctx, newer)
		was, wasErr := listOlder()
		now, nowErr := listNewer()
		if err := errors.Join(wasErr, nowErr); err != nil {
			return err
		}
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(was)), func(name string) bool {
			return source.InDebian(name) || !wanted(name) || was[name] == now[name]
		})
		return git.Repo(n.home).ReadEach(ctx, was, names, func(name string, file *patches.Blob) { visit(name, file.Data) })
	}
}
