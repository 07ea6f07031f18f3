package stage

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const journalVersion = 1

// The journal's file name tells how far the commit came.
const (
	phaseOut = "out"
	phaseIn  = "in"
)

// journal lists a commit's renames. It is stored as a version line and then a line for each: its kind, its slot
// and name (quoted as in Go, because names are any bytes), and for a swap the old file's identity.
type journal struct {
	OutFiles, OutDirs []move
	Swaps, In         []move
}

// move is a rename between a name in the tree and a slot in the work directory.
type move struct {
	Name, Slot string
	Old        identity
	path       string
}

// identity tells which of two swapped files is the old one.
type identity struct {
	Inode       uint64
	Size, Nanos int64
}

const journalHeading = "gpudeb journal %d"

var (
	moveKinds  = []string{"file", "dir", "swap", "new"}
	errDamaged = errors.New("the journal is damaged")
)

func (j *journal) lists() []*[]move { return []*[]move{&j.OutFiles, &j.OutDirs, &j.Swaps, &j.In} }

func (j *journal) bytes() []byte {
	var text bytes.Buffer
	fmt.Fprintf(&text, journalHeading+"\n", journalVersion)
	for kind, list := range j.lists() {
		for _, m := range *list {
			fmt.Fprintf(&text, "%s %q %q", moveKinds[kind], m.Slot, m.Name)
			if list == &j.Swaps {
				fmt.Fprintf(&text, " %d %d %d", m.Old.Inode, m.Old.Size, m.Old.Nanos)
			}
			text.WriteByte('\n')
		}
	}
	text.WriteString("end\n")
	return text.Bytes()
}

func parseJournal(data []byte) (*journal, error) {
	var version int
	heading, rest, _ := bytes.Cut(data, []byte("\n"))
	if _, err := fmt.Sscanf(string(heading), journalHeading, &version); err != nil {
		return nil, errDamaged
	}
	if version != journalVersion {
		return nil, fmt.Errorf("its journal has version %d, which needs a newer gpudeb", version)
	}
	body, complete := strings.CutSuffix(string(rest), "end\n")
	if !complete {
		return nil, errDamaged
	}
	j := &journal{}
	for line := range strings.Lines(body) {
		var m move
		word, rest, _ := strings.Cut(line, " ")
		format, fields := "%q %q", []any{&m.Slot, &m.Name}
		if word == "swap" {
			format, fields = format+" %d %d %d", append(fields, &m.Old.Inode, &m.Old.Size, &m.Old.Nanos)
		}
		kind := slices.Index(moveKinds, word)
		if _, err := fmt.Sscanf(rest, format, fields...); err != nil || kind < 0 || !filepath.IsLocal(m.Slot) {
			return nil, errDamaged
		}
		*j.lists()[kind] = append(*j.lists()[kind], m)
	}
	return j, nil
}

// spare is where the old file waits during a swap that takes several renames.
func (t *Tree) spare(m move) string { return t.work(fmt.Sprintf("%x", sha256.Sum224([]byte(m.Name)))) }

// writeJournal gives the journal the time of the commit, by which recovery knows the commit's own files.
func (t *Tree) writeJournal(j *journal, now time.Time) error {
	const draft = "journal"
	err := t.do(func() error { return create(t.work(draft), &entry{File: File{Data: j.bytes()}}, now) })
	if err != nil {
		return writeError(WorkDir, err)
	}
	return t.renameJournal(draft, phaseOut)
}

func (t *Tree) renameJournal(from, to string) error {
	return writeError(WorkDir, t.do(func() error { return rename(t.work(from), t.work(to)) }))
}
