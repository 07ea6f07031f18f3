package quiltcli

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: header, takes: aPatch, paged: true, Command: &cli.Command{
		Name:        "header",
		Usage:       "show or change the text before a patch's diffs",
		ArgsUsage:   "[-a|-r|-e] [--backup] [--dep3] [--strip-diffstat] [--strip-trailing-whitespace] [patch]",
		Description: example("header -e --dep3"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "a", Usage: "add standard input to the header"},
			&cli.BoolFlag{Name: "r", Usage: "replace the header with standard input"},
			&cli.BoolFlag{Name: "e", Usage: "open the header in $VISUAL or $EDITOR"},
			&cli.BoolFlag{Name: "dep3", Usage: "with -e, start an empty header from a DEP-3 template"},
			&cli.BoolFlag{Name: "strip-diffstat", Usage: "leave out the header's table of changed files"},
			&cli.BoolFlag{Name: "strip-trailing-whitespace", Usage: "remove blanks from the ends of the header's lines"},
			backupOption,
		},
	}})
}

const dep3Template = `Description: <what the patch does, in one line>
 <why it is needed; each further line starts with a space>
Author: <name and address; or give Origin>
Origin: <upstream, backport, vendor or other>, <URL of the commit>
Bug: <URL of the upstream report>
Bug-Debian: <URL of Debian's report>
Forwarded: <URL, no or not-needed>
Applied-Upstream: <version or commit>
Last-Update: %s
---
`

func header(c *call) error {
	mode := c.Last("a", "r", "e").Name
	if c.Has("a") && mode != "a" || c.Has("r") && mode != "r" || c.Has("e") && mode != "e" {
		return errUsage
	}
	var input []byte
	needs := reading
	if mode == "a" || mode == "r" {
		var err error
		input, err = c.readInput()
		if err != nil {
			return err
		}
		needs = writing
	}
	if err := c.openPatch(needs, anyPatch); err != nil {
		return err
	}
	old, err := c.stack.Header(c.patch)
	if err != nil {
		return err
	}
	c.paged = mode == ""
	switch mode {
	case "a":
		return c.setHeader(slices.Concat(plaintext.Terminated(old, "\n"), input), "Appended text to")
	case "r":
		return c.setHeader(input, "Replaced")
	case "e":
		draft := old
		if c.Has("dep3") && len(bytes.TrimSpace(old)) == 0 {
			draft = fmt.Appendf(nil, dep3Template, time.Now().Format(time.DateOnly))
		}
		return c.editText("edited header", draft, func(text []byte) error { return c.storeEditedHeader(old, text) })
	}
	c.printData(string(c.tidyHeader(old)))
	return nil
}

func (c *call) tidyHeader(text []byte) []byte {
	if c.Has("strip-diffstat") {
		text = quilt.StripDiffstat(text)
	}
	if c.Has("strip-trailing-whitespace") {
		text = quilt.StripTrailingBlanks(text, nil)
	}
	return text
}

func (c *call) setHeader(text []byte, verb string) error {
	s, name := c.stack, c.patch
	err := s.Atomically(func() error {
		if c.Has("backup") {
			if err := s.BackUpPatch(name); err != nil {
				return err
			}
		}
		return s.SetHeader(name, c.tidyHeader(text))
	})
	return c.confirm(err, "%s header of patch %s", verb, s.Label(name))
}

func (c *call) storeEditedHeader(old, edited []byte) error {
	s, err := c.open(writing)
	if err != nil {
		return err
	}
	current, err := s.Header(c.patch)
	if err != nil || s.Series().Index(c.patch) < 0 || !bytes.Equal(current, old) {
		return cmp.Or(err, fmt.Errorf("patch %s changed while its header was being edited", s.Label(c.patch)))
	}
	if err := c.setHeader(edited, "Replaced"); err != nil {
		return err
	}
	return c.commit()
}
