package quiltcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/getopt"
	"github.com/gpudeb/gpudeb/internal/terminal"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
)

// call is one run of a command.
type call struct {
	getopt.Options
	args []string
	settings
	output

	ctx     context.Context
	program string
	command command

	startDir string // where the user is; opening the stack changes to the root
	root     string
	subdir   string // startDir from the root; "." at the root

	stack       *quilt.Stack
	patch       string // the one that the command acts on; see command.find
	access      access
	inDebian    bool                  // the stack is a Debian package's
	quietRescue bool                  // discarding edits is what the user asked for, so only a person is told of the copy
	automatic   *quilt.RefreshOptions // those of autoRefresh, once read
	backedUp    string                // the file of the patch that refresh --backup last replaced
}

// access is what a command needs of the stack.
type access int

const (
	reading access = 1 << iota
	writing
	noSeries  // there need be no series yet
	anySeries // the series need not match the applied patches
)

// open locks the stack and changes to its root. Read standard input first: its writer may hold the lock.
func (c *call) open(needs access) (*quilt.Stack, error) {
	options, err := c.stackOptions()
	if err != nil {
		return nil, err
	}
	options.ReadOnly = needs&writing == 0
	if err := os.Chdir(c.root); err != nil {
		return nil, err
	}
	options.Waiting = func() { fmt.Fprintf(os.Stderr, "%s: waiting for another command in this tree\n", c.program) }
	s, err := quilt.Open(c.ctx, ".", options)
	if finding.Is(err, finding.TagPathOutsideTree) && !options.FollowLinks {
		return nil, finding.From(err)[0].
			Remedyf("if you have set that up, allow it: export QUILT_PATCHES=%s", source.PatchesDir)
	} else if err != nil {
		return nil, err
	}
	c.stack, c.access, c.inDebian = s, needs, s.PatchesDir() == source.PatchesDir
	if c.env("QUILT_PATCHES_PREFIX") != "" {
		s.Prefix = c.fromStart(s.PatchesDir()) + "/"
	}
	c.tellNotes()
	c.keep()
	if needs&noSeries == 0 && !s.HasSeries() && (needs&anySeries == 0 || s.Top() == "") {
		return nil, c.fail(failed, "No series file found")
	}
	if needs&anySeries == 0 {
		return s, s.CheckSeries()
	}
	return s, nil
}

// stackOptions finds the root, and reads the settings that say where things are and how patches apply.
func (c *call) stackOptions() (quilt.Options, error) {
	options := quilt.Options{Patches: c.env("QUILT_PATCHES"), Series: c.env("QUILT_SERIES"), PC: c.env("QUILT_PC")}
	debian := c.debianDefaults && cmp.Or(options.Patches, source.PatchesDir) == source.PatchesDir
	// A Debian package's links are its author's, and not the user's choice unless QUILT_PATCHES says so.
	options.FollowLinks = !debian || options.Patches != ""
	if debian {
		c.root, _ = source.StackRoot(c.startDir)
		options = source.StackOptions(c.root, options)
	} else {
		c.root = quilt.FindRoot(c.startDir, options)
	}
	c.subdir, _ = filepath.Rel(c.root, c.startDir)
	words, err := c.words("QUILT_PATCH_OPTS")
	patchOptions, unknown := quilt.ParsePatchOptions(words, patches.Options{Fuzz: quilt.DefaultFuzz})
	options.Patch = patchOptions
	if unknown != nil && c.command.Name == "push" {
		c.warnf("Warning: ignoring %s in QUILT_PATCH_OPTS\n", strings.Join(unknown, " "))
	}
	if fuzz, given := asCount(c.Value("fuzz")); given {
		options.Patch.Fuzz = fuzz
	}
	c.fuzz = options.Patch.Fuzz
	return options, err
}

// commit writes the stack's changes. If that fails, what was printed about them is taken back.
func (c *call) commit() error {
	if c.stack == nil || c.access&writing == 0 {
		return nil
	}
	// An interrupt would be safe, but would leave the undoing to the next command.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := c.stack.Commit()
	signal.Stop(interrupts)
	if err != nil {
		c.access = reading
		c.takeBack()
		return c.commitError(err)
	}
	c.tellNotes()
	c.keep()
	if len(interrupts) > 0 {
		return exit(128 + int((<-interrupts).(syscall.Signal)))
	}
	return nil
}

func (c *call) commitError(err error) error {
	failure, ok := err.(*fs.PathError) //nolint:errorlint // a wrapped one is an undo that failed too
	switch {
	case !ok:
		return err
	case errors.Is(err, fs.ErrPermission) && strings.TrimSuffix(failure.Path, "~") == c.backedUp:
		// quilt's failbackup.test requires mv's words.
		return finding.Errorf("permission-denied", "mv: cannot move '%s' to '%[1]s~': Permission denied", c.backedUp)
	}
	return fmt.Errorf("cannot write %s: %w\n  nothing was changed", failure.Path, failure.Err)
}

// release commits and unlocks the stack. Call it before running an editor; the stack can be opened again.
func (c *call) release() error {
	err := c.commit()
	if c.stack != nil {
		c.stack.Close()
		c.stack = nil
	}
	return err
}

func (c *call) tellNotes() {
	for _, note := range c.stack.Notes() {
		expected := note.Tag == finding.TagPatchKept || note.Tag == finding.TagEditsKept && c.quietRescue
		if !expected || c.explains() {
			c.tell(note)
		}
	}
}

// explains reports whether to say more on standard error than quilt does.
// Only a script that calls quilt on a tree that is no Debian package is spared it.
func (c *call) explains() bool { return c.program != "quilt" || c.inDebian || terminal.Is(os.Stderr) }

// fail prints a line on standard error, and returns the status.
func (c *call) fail(status exit, format string, args ...any) error {
	c.warnf(format+"\n", args...)
	return status
}

// refuse is fail for the few errors that quilt prints on standard output.
func (c *call) refuse(format string, args ...any) error {
	c.printf(format+"\n", args...)
	return failed
}

// withStatus prints err, and returns another status than the usual 1.
func (c *call) withStatus(status exit, err error) error {
	c.report(err)
	return status
}
