package carry

import (
	"slices"

	"github.com/gpudeb/gpudeb/patches"
)

// PresentWith returns the first of some later patches that amends changes so that tree has all that they do together
// to the files of changes, or -1. A fix and the fix of that fix are often both upstream's, and then only their sum is
// to be found.
func PresentWith(changes []patches.Change, later [][]patches.Change, tree patches.Tree, o Options) (int, error) {
	const mostTried = 8
	sum, tried := slices.Clone(changes), 0
	lacking := "" // a file that the last try found to lack an edit, and that has not been amended since
	for i, others := range later {
		amends := false
		for _, c := range others {
			if own := slices.IndexFunc(sum, func(own patches.Change) bool { return own.Name == c.Name }); own >= 0 {
				sum[own].New, amends = c.New, true
			}
			if c.Name == lacking {
				lacking = ""
			}
		}
		if !amends {
			continue
		}
		tried++
		if tried > mostTried || slices.ContainsFunc(sum, func(c patches.Change) bool { return c.Old.Equal(c.New) }) {
			break
		}
		if lacking != "" {
			continue
		}
		c := newCarrier(tree, o)
		c.untilLacking = true
		proven, err := c.judge(sum)
		if proven || err != nil {
			return i, err
		}
		if f := c.files[len(c.files)-1]; !f.present() && f.renameTo == "" {
			lacking = f.Name
		}
	}
	return -1, nil
}
