// Package carry moves a patch's changes onto another version of the files, or finds that they are
// already there.
//
// It is a three-way merge that asks first, of each edit, whether the other version has made it. Then it
// places the edit only where lines that occur once in both versions vouch for the place. Whatever it
// cannot prove, it leaves to a person.
package carry

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/patches"
)

// State is the verdict on a patch.
type State int

// Likely and Conflict need a person.
const (
	Clean    State = iota // Changes holds the merge
	Present               // every edit is proven to be there already
	Likely                // much of it is there; Missing has the rest, and Changes the merge if it is wanted
	Conflict              // Changes holds the merge, with markers where edits collide
)

// Options configure Onto. The zero value is usable.
type Options struct {
	Ours, Theirs string // labels of the conflict markers: the files' side, and the patch's
	// Survey lets edits follow code into other files, and stops those that use a name which is gone.
	Survey *Survey
}

// Result is what carrying a patch would do.
type Result struct {
	State   State
	Reason  string           // one line; empty if there is nothing to say of a clean merge
	Missing []string         // the changed lines that are not there, as "FILE: +text"
	Changes []patches.Change // to the new files
	Markers int              // conflicts that are marked in Changes
	// Share is how much of the patch is already there, from 0 to 1.
	Share float64
}

// A patch is likely to be there if this share of it is. Less will do when it does not merge anyway.
const (
	likelyShare           = 0.75
	likelyShareInConflict = 0.5
)

// Onto carries changes, as [patches.Apply] gave them for the version that the patch was made for,
// onto tree, which it only reads.
func Onto(changes []patches.Change, tree patches.Tree, o Options) (*Result, error) {
	return newCarrier(tree, o).carry(changes)
}

func newCarrier(tree patches.Tree, o Options) *carrier {
	o.Ours, o.Theirs = cmp.Or(o.Ours, "upstream"), cmp.Or(o.Theirs, "patch")
	return &carrier{Options: o, tree: tree, targets: map[string]*target{}}
}

// judge gives each edit its state, and reports whether the patch is proven to be there.
func (c *carrier) judge(changes []patches.Change) (bool, error) {
	for _, change := range pairRenames(changes) {
		if err := c.addFile(change); err != nil || c.untilLacking && !c.allPresent() {
			return false, err
		}
	}
	c.checkRemovals()
	return c.allPresent() && len(c.files) > 0 && len(c.obstacles) == 0, nil
}

func (c *carrier) carry(changes []patches.Change) (*Result, error) {
	proven, err := c.judge(changes)
	if err != nil {
		return nil, err
	}
	if proven {
		return &Result{State: Present, Share: 1, Reason: c.Ours + " has every change"}, nil
	}
	r := &Result{}
	r.Share, r.Missing, err = c.likeness()
	if err != nil {
		return nil, err
	}
	r.Changes, r.Markers = c.merge()
	if len(c.obstacles) == 0 {
		if err := c.checkNames(); err != nil {
			return nil, err
		}
	}
	switch {
	case r.Share >= likelyShare || r.Share >= likelyShareInConflict && (len(c.obstacles) > 0 || c.ventured):
		r.State, r.Reason = Likely, fmt.Sprintf("%s has %d%% of its changes", c.Ours, min(99, int(100*r.Share)))
		if c.allPresent() {
			r.Reason = summary(c.obstacles)
		} else if len(r.Missing) == 0 {
			r.Reason = c.Ours + " has all the lines that it adds, but other code around them"
		}
	case len(c.obstacles) > 0:
		r.State, r.Reason = Conflict, summary(c.obstacles)
	default:
		r.Reason = summary(c.notes)
	}
	return r, nil
}

// carrier holds the work on one patch.
type carrier struct {
	Options
	tree    patches.Tree
	files   []*file
	targets map[string]*target
	order   []*target
	// untilLacking ends the work at the first edit that is not present.
	untilLacking bool

	obstacles []string // why a person is needed
	ventured  bool     // an edit was placed where a plain merge has a conflict
	notes     []string // what was done beyond a plain merge
}

func (c *carrier) allPresent() bool { return lists.All(c.files, (*file).present) }

func (c *carrier) obstaclef(format string, args ...any) {
	c.obstacles = lists.AppendNew(c.obstacles, fmt.Sprintf(format, args...))
}

func (c *carrier) notef(format string, args ...any) {
	c.notes = lists.AppendNew(c.notes, fmt.Sprintf(format, args...))
}

func summary(items []string) string {
	const shown = 2
	if len(items) > shown {
		return fmt.Sprintf("%s; and %d more", strings.Join(items[:shown], "; "), len(items)-shown)
	}
	return strings.Join(items, "; ")
}
