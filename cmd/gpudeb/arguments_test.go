package main

import (
	"strings"
	"testing"
)

func TestFlagsFirst(t *testing.T) {
	for typed, want := range map[string]string{
		"build pkg --suite sid --json":       "build --suite sid --json -- pkg",
		"build -j2 pkg -Pnocheck -oa=b":      "build --jobs=2 --profile=nocheck --output=a=b -- pkg",
		"build -j=2 -offline -orig x -o -j2": "build --jobs=2 --offline --orig x --output -j2 --",
		"build --json -- -j2":                "build --json -- -j2",
		"build pkg -o":                       "build -o",
		"ci gitlab pkg -ofile":               "ci gitlab --file=file -- pkg",
		"push x -a":                          "push x -a",
	} {
		if got := strings.Join(flagsFirst(rootCommand(), strings.Fields(typed)), " "); got != want {
			t.Errorf("%q became %q, want %q", typed, got, want)
		}
	}
}
