package stage

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const journalVersion = 1

// The journal's file name tells how far the commit came.
const (
	phaseOut = "out"
	phaseIn  = "in"
)

// journal lists a commit's renames. It is stored as a version line and then a line for each: kind, slot and name,
// the last two quoted as in Go, because names are any bytes.
type journal struct {
	Version           int
	OutFiles, OutDirs []move
	In                []move
}

// move is a rename between a name in the tree and a slot in the work directory.
type move struct {
	Name, Slot string
	path       string
	link       bool // leave the file in the tree too, until its successor replaces it
}

const journalHeading = "gpudeb journal %d"

var (
	moveKinds  = [...]string{"file", "dir", "new"}
	errDamaged = errors.New("the journal is damaged")
)

func (j *journal) lists() [len(moveKinds)]*[]move {
	return [...]*[]move{&j.OutFiles, &j.OutDirs, &j.In}
}

func (j *journal) bytes() []byte {
	text := fmt.Appendf(nil, journalHeading+"\n", j.Version)
	for kind, list := range j.lists() {
		for _, m := range *list {
			text = append(append(text, moveKinds[kind]...), ' ')
			text = append(strconv.AppendQuote(text, m.Slot), ' ')
			text = append(strconv.AppendQuote(text, m.Name), '\n')
		}
	}
	return append(text, "end\n"...)
}

func parseJournal(data []byte) (*journal, error) {
	j := &journal{}
	heading, rest, _ := bytes.Cut(data, []byte("\n"))
	if _, err := fmt.Sscanf(string(heading), journalHeading, &j.Version); err != nil {
		return nil, errDamaged
	}
	if j.Version != journalVersion {
		return nil, fmt.Errorf("its journal has version %d, which needs a newer gpudeb", j.Version)
	}
	body, complete := strings.CutSuffix(string(rest), "end\n")
	if !complete {
		return nil, errDamaged
	}
	lists := map[string]*[]move{}
	for kind, list := range j.lists() {
		lists[moveKinds[kind]] = list
	}
	for line := range strings.Lines(body) {
		var kind string
		var m move
		_, err := fmt.Sscanf(line, "%s %q %q", &kind, &m.Slot, &m.Name)
		if err != nil || lists[kind] == nil || !filepath.IsLocal(m.Slot) {
			return nil, errDamaged
		}
		*lists[kind] = append(*lists[kind], m)
	}
	return j, nil
}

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
