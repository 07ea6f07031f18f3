package carry

import (
	"bytes"

	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/patches"
)

// change is a patch's change to one file, which it may also rename.
type change struct {
	patches.Change
	renameTo string
}

// pairRenames drops what changes nothing, and joins a removed file to the added one that has most of its lines.
func pairRenames(changes []patches.Change) (paired []change) {
	taken := map[string]bool{}
	tries := 10_000 // after which only equal files are paired
	for _, gone := range changes {
		if gone.New != nil || len(gone.Old.Content()) == 0 {
			continue
		}
		old := newText(gone.Old.Data)
		for _, added := range changes {
			if added.Old != nil || added.New == nil || taken[added.Name] {
				continue
			}
			tries--
			if bytes.Equal(old.data, added.New.Data) || tries > 0 && mostlySame(old, added.New.Data) {
				paired = append(paired, change{patches.Change{Name: gone.Name, Old: gone.Old, New: added.New}, added.Name})
				taken[gone.Name], taken[added.Name] = true, true
				break
			}
		}
	}
	for _, c := range changes {
		if !taken[c.Name] && !c.Old.Equal(c.New) {
			paired = append(paired, change{Change: c})
		}
	}
	return paired
}

// mostlySame reports whether more than half of what each file says is in the other.
func mostlySame(t *text, data []byte) bool {
	if len(data) > 2*len(t.data) || len(t.data) > 2*len(data) {
		return false
	}
	shared := 0
	for line := range bytes.Lines(data) {
		if t.has(bytes.TrimSpace(line)) {
			shared += len(line)
		}
	}
	return 2*shared > max(len(data), len(t.data))
}

// file is the work on one change.
type file struct {
	change
	base, theirs *text // before and after the patch
	target       *target
	edits        []*edit
	pending      bool // something other than its edits is still to be done
}

func (f *file) present() bool {
	return !f.pending && lists.All(f.edits, func(e *edit) bool { return e.state == present })
}

// target is a file of the tree, and what is to become of it.
type target struct {
	name string
	blob *patches.Blob // nil if there is none
	text *text

	source  *file // the change that is meant for it, if any
	splices []splice
}

func (c *carrier) open(name string) (*target, error) {
	if t := c.targets[name]; t != nil {
		return t, nil
	}
	blob, err := c.tree.Read(name)
	if err != nil {
		return nil, err
	}
	if err := patches.CheckLines(name, blob.Content()); err != nil {
		return nil, err
	}
	t := &target{name: name, blob: blob, text: c.Survey.text(blob.Content())}
	c.targets[name], c.order = t, append(c.order, t)
	return t, nil
}

// addFile finds the file that a change is meant for, and judges its edits.
func (c *carrier) addFile(ch change) (err error) {
	f := &file{change: ch, base: c.Survey.text(ch.Old.Content()), theirs: c.Survey.text(ch.New.Content())}
	c.files = append(c.files, f)
	f.target, err = c.findTarget(f)
	if err != nil {
		return err
	}
	now := f.target.blob
	f.edits = lists.Map(patches.Edits(f.base.lines, f.theirs.lines), func(e patches.Edit) *edit { return &edit{Edit: e} })
	switch {
	case now != nil && f.Old != nil && now.Mode.Type() != f.Old.Mode.Type(), now != nil && now.Mode.IsDir():
		f.pending = true
		c.obstaclef("%s is now another kind of file", f.target.name)
		return nil
	case f.target.source != nil:
		f.pending = true
		c.obstaclef("%s and %s are now one file", f.target.source.Name, f.Name)
		return nil
	case f.New == nil:
		f.edits, f.pending = nil, now != nil
		if now != nil && !bytes.Equal(now.Data, f.Old.Data) {
			c.obstaclef("%s, which the patch deletes, has changed", f.target.name)
		}
	case now == nil:
		f.pending = f.Old == nil || len(f.edits) == 0
	default:
		f.pending = f.renameTo != "" && f.target.name != f.renameTo ||
			f.changesMode() && now.IsExecutable() != f.New.IsExecutable()
	}
	f.target.source = f
	return c.judgeEdits(f)
}

func (f *file) changesMode() bool {
	return f.New != nil && f.Old.IsExecutable() != f.New.IsExecutable()
}

// findTarget follows a file that has been renamed.
func (c *carrier) findTarget(f *file) (*target, error) {
	t, err := c.open(f.Name)
	if err != nil {
		return nil, err
	}
	if f.renameTo != "" {
		renamed, err := c.open(f.renameTo)
		if err != nil || renamed.blob != nil && t.blob == nil {
			return renamed, err
		}
		if renamed.blob != nil {
			c.obstaclef("the patch renames %s to %s, which now exists", f.Name, f.renameTo)
		}
	}
	if t.blob != nil || f.Old == nil {
		return t, nil
	}
	name, err := c.Survey.renamed(f.Name, f.base)
	if err != nil || name == "" {
		return t, err
	}
	c.notef("%s is now %s", f.Name, name)
	return c.open(name)
}
