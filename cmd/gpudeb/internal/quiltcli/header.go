package quiltcli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: header, paged: true, Command: &cli.Command{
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
	for _, other := range []string{"a", "r", "e"} {
		if c.has(other) && other != mode {
			return errUsage
		}
	}
	var input []byte
	needs := reading
	if mode == "a" || mode == "r" {
		var err error
		if input, err = readInput("standard input", c.stdin); err != nil {
			return err
		}
		needs = writing
	}
	s, name, err := c.openAt(needs, (*call).findPatch)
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
		return c.editHeader(name, old)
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
	err := s.Tree().Atomically(func() error {
		if c.has("backup") {
			if err := s.BackUpPatch(name); err != nil {
				return err
			}
		}
		return s.SetHeader(name, c.tidyHeader(text))
	})
	if err == nil {
		c.printf("%s header of patch %s\n", verb, s.Label(name))
	}
	return err
}

// editHeader leaves the stack unlocked while the editor runs. If the text then cannot be stored, its file stays.
func (c *call) editHeader(name string, old []byte) error {
	draft := old
	if c.has("dep3") && len(bytes.TrimSpace(old)) == 0 {
		draft = fmt.Appendf(nil, dep3Template, time.Now().Format(time.DateOnly))
	}
	file, err := os.CreateTemp("", "quilt-header-")
	if err != nil {
		return err
	}
	_, err = file.Write(draft)
	if err := cmp.Or(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	err = c.interact(c.editor(file.Name()))
	edited, readError := os.ReadFile(file.Name())
	if err = cmp.Or(err, readError); err == nil {
		err = c.storeEditedHeader(name, old, edited)
	}
	if err != nil && !bytes.Equal(edited, draft) {
		c.report(err)
		return c.fail(failed, "The edited header is kept in %s", file.Name())
	}
	return cmp.Or(err, os.Remove(file.Name()))
}

func (c *call) storeEditedHeader(name string, old, edited []byte) error {
	s, err := c.open(writing)
	if err != nil {
		return err
	}
	if current, err := s.Header(name); err != nil || s.Series().Index(name) < 0 || !bytes.Equal(current, old) {
		return cmp.Or(err, fmt.Errorf("patch %s changed while its header was being edited", s.Label(name)))
	}
	if err := c.setHeader(name, edited, "Replaced"); err != nil {
		return err
	}
	return c.commit()
}
