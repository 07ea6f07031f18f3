package rebase

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
	"golang.org/x/sys/unix"
)

// replayedFile holds the old series' patches and every version of the files that they touch, one after another.
// A step after a stop maps it into memory, and so pays only for those that it looks at.
const replayedFile = stateDir + "/replayed"

// replayed is an oldSeries with places in that file for its contents.
type replayed struct {
	Size              int
	Series            string
	Applied, Recorded int
	Patches           []replayedPatch
}

type replayedPatch struct {
	Entry   quilt.Entry
	Text    extent
	Changes []replayedChange
}

type replayedChange struct {
	Name     string
	Old, New extent
}

type extent struct {
	Exists     bool
	Start, End int
	Mode       fs.FileMode
}

// storeOld writes the old series for the steps to come, unless an earlier stop has done that.
func (n *session) storeOld() error {
	if n.study.Replayed != nil {
		return nil
	}
	var parts [][]byte
	r := &replayed{Series: n.old.series, Applied: n.old.applied, Recorded: n.old.recorded}
	place := func(blob *patches.Blob) extent {
		if blob == nil {
			return extent{}
		}
		parts, r.Size = append(parts, blob.Data), r.Size+len(blob.Data)
		return extent{true, r.Size - len(blob.Data), r.Size, blob.Mode}
	}
	latest := map[string]extent{}
	for _, p := range n.old.patches {
		stored := replayedPatch{Entry: p.Entry, Text: place(&patches.Blob{Data: p.text})}
		for _, c := range p.changes {
			before, known := latest[c.Name] // the patch before it left the file so
			if !known {
				before = place(c.Old)
			}
			latest[c.Name] = place(c.New)
			stored.Changes = append(stored.Changes, replayedChange{c.Name, before, latest[c.Name]})
		}
		r.Patches = append(r.Patches, stored)
	}
	n.study.Replayed = r
	return stage.Of(n.stack).Write(replayedFile, stage.File{}, parts...)
}

// reopenOld returns what storeOld wrote, or nil if that is missing or cut short.
func (n *session) reopenOld() *oldSeries {
	r := n.study.Replayed
	data := n.mapReplayed()
	if data == nil {
		n.study.Replayed = nil
		return nil
	}
	at := func(e extent) *patches.Blob {
		if !e.Exists {
			return nil
		}
		return &patches.Blob{Data: data[e.Start:e.End:e.End], Mode: e.Mode}
	}
	old := &oldSeries{pristine: patches.MapTree{}, series: r.Series, applied: r.Applied, recorded: r.Recorded}
	for _, stored := range r.Patches {
		p := oldPatch{Entry: stored.Entry, text: at(stored.Text).Data}
		p.patch = sync.OnceValue(func() *patches.Patch {
			parsed, _ := patches.Parse(source.PatchesDir+"/"+p.Name, p.text) // it has been pushed
			return parsed
		})
		for _, c := range stored.Changes {
			p.changes = append(p.changes, patches.Change{Name: c.Name, Old: at(c.Old), New: at(c.New)})
		}
		old.add(p)
	}
	return old
}

func (n *session) mapReplayed() []byte {
	r := n.study.Replayed
	file, err := os.Open(filepath.Join(n.root, replayedFile))
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || r == nil || info.Size() != int64(r.Size) || !n.state.Swapped {
		return nil
	}
	data, err := unix.Mmap(int(file.Fd()), 0, r.Size, unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil
	}
	n.closers = append(n.closers, func() { _ = unix.Munmap(data) })
	return data
}
