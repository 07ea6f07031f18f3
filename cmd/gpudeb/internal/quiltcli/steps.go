package quiltcli

// This file has what push and pop share.

import (
	"strconv"
	"strings"
)

const (
	manyPatches = 32
	readAhead   = 256 // how many patches are read at once, on all processors
)

// goal checks the argument of push or pop: nothing, a number, or a patch.
func (c *call) goal(given string) (string, error) {
	if given != "" && c.has("a") {
		return "", errUsage
	}
	if _, isCount := asCount(given); isCount || given == "" {
		return given, nil
	}
	return c.findPatch(given)
}

func asCount(goal string) (int, bool) {
	if goal == "" || strings.Trim(goal, "0123456789") != "" {
		return 0, false
	}
	count, _ := strconv.Atoi(goal) // the largest int, if it overflows
	return count, true
}

// repeat takes count steps through the stack, with an empty line after each unless -q is given.
func (c *call) repeat(count int, prepare func(int), step func() error) error {
	if count >= manyPatches {
		collectLate()
	}
	for done := range count {
		if done%readAhead == 0 {
			if err := c.commitIfLarge(); err != nil {
				return err
			}
			prepare(min(readAhead, count-done))
		}
		if err := step(); err != nil {
			return err
		}
		if !c.has("q") {
			c.printf("\n")
		}
	}
	return nil
}
