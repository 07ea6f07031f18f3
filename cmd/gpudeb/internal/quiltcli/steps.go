package quiltcli

// This file has what push and pop share.

import (
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/quilt"
)

// goal checks the argument of push or pop: nothing, a number, or a patch.
func (c *call) goal(given string) (string, error) {
	if given != "" && c.Has("a") {
		return "", errUsage
	}
	if _, isCount := asCount(given); isCount || given == "" {
		return given, nil
	}
	return anyPatch(c, given)
}

func asCount(goal string) (int, bool) {
	if goal == "" || strings.Trim(goal, "0123456789") != "" {
		return 0, false
	}
	count, _ := strconv.Atoi(goal) // the largest int, if it overflows
	return count, true
}

// steps is a run of pushes or pops whose commits keep what has been printed.
func (c *call) steps(count int) quilt.Run { return quilt.Run{Count: count, Commit: c.commit} }

// endStep prints the empty line that follows each patch.
func (c *call) endStep() {
	if !c.Has("q") {
		c.printf("\n")
	}
}
