package quiltcli

// This file has what push and pop share.

import (
	"os"
	"runtime"
	"runtime/debug"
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

// collectLate puts off the first collection of garbage from 4 to 64 MiB, unless the user has set GOGC.
// What a run reads stays in use until its commit, so collecting earlier frees little.
func collectLate() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(1600)
		runtime.AddCleanup(new(string), func(percent int) { debug.SetGCPercent(percent) }, usual)
	}
}

// endStep prints the empty line that follows each patch.
func (c *call) endStep() {
	if !c.Has("q") {
		c.printf("\n")
	}
}
