package quiltcli

import (
	"bytes"
	"cmp"
	"fmt"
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
	mode := c.last("a", "r", "e").Name
	if c.has("a") && mode != "a" || c.has("r") && mode != "r" || c.has("e") && mode != "e" {
		return errUsage
	}
	var input []byte
	needs := reading
	if mode == "a" || mode == "r" {
		var err error
		if input, err = c.readInput(); err != nil {
			return err
		}
		needs = writing
	}
	s, name, err := c.openAt(needs, anyPatch)
	if err != nil {
		return err
	}
	old, err := s.Header(name)
	if err != nil {
		return err
	}
	c.paged = mode == ""
	switch mode {
	case "a":
		return c.setHeader(name, append([]byte(plaintext.Terminated(string(old), "\n")), input...), "Appended text to")
	case "r":
		return c.setHeader(name, input, "Replaced")
	case "e":
		draft := old
		if c.has("dep3") && len(bytes.TrimSpace(old)) == 0 {
			draft = fmt.Appendf(nil, dep3Template, time.Now().Format(time.DateOnly))
		}
		return c.editText("edited header", draft, func(text []byte) error { return c.storeEditedHeader(name, old, text) })
	}
	c.printData(string(c.tidyHeader(old)))
	return nil
}

func (c *call) tidyHeader(text []byte) []byte {
	if c.has("strip-diffstat") {
		text = quilt.StripDiffstat(text)
	}
	if c.has("strip-trailing-whitespace") {
		text = quilt.StripTrailingBlanks(text, nil)
	}
	return text
}

func (c *call) setHeader(name string, text []byte, verb string) error {
	s := c.stack
	err := s.Atomically(func() error {
		if c.has("backup") {
			if err := s.BackUpPatch(name); err != nil {
				return err
			}
		}
		return s.SetHeader(name, c.tidyHeader(text))
	})
	return c.confirm(err, "%s header of patch %s", verb, s.Label(name))
}

func (c *call) storeEditedHeader(name string, old, edited []byte) error {
	s, err := c.open(writing)
	if err != nil {
		return err
	}
	current, err := s.Header(name)
	if err != nil || s.Series().Index(name) < 0 || !bytes.Equal(current, old) {
		return cmp.Or(err, fmt.Errorf("patch %s changed while its header was being edited", s.Label(name)))
	}
	if err := c.setHeader(name, edited, "Replaced"); err != nil {
		return err
	}
	return c.commit()
}
