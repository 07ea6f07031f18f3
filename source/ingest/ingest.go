// Package ingest turns a commit, a mail or a web page into changes, each with its diff and its provenance.
package ingest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/decompress"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/redact"
	"github.com/gpudeb/gpudeb/internal/terminal"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/repair"
	"github.com/gpudeb/gpudeb/progress"
)

const (
	// MaxChanges bounds the patches of one pick, each of which is pushed and gets a line in the changelog.
	MaxChanges = 1000
	// DefaultTimeout bounds a whole download.
	DefaultTimeout = time.Minute
)

const tagNoPatch = "no-patch"

// Change is one commit, mail or patch file. Fields that its source does not give are zero.
type Change struct {
	// Source names it in messages: a file, a URL or a commit.
	Source string
	// FileName is the name of the file that held only this change.
	FileName string
	Subject  string
	Body     string
	Author   string
	Date     time.Time
	Commit   string
	// URL is the commit's page or, without a commit, the page that the change came from.
	URL string
	// Project is the URL of the project on a forge where "#12" means its issue 12.
	Project string
	// Request is the URL of the pull or merge request that holds the commit.
	Request string
	// OwnHeader is a header that the change came with and that is kept: DEP-3, or text of no known form.
	OwnHeader []byte
	// Diff is as it was received, and may be damaged.
	Diff []byte
	// Exact says that Diff came straight from git, so that it cannot be damaged.
	Exact bool
	// Parent is the tree that Diff was made against, if that is at hand.
	Parent patches.Tree

	received     []byte // Diff, and the text above it that may have been meant for a diff too
	known        []repair.Damage
	maybeEscaped bool
}

// Options says where and how to look for a source.
type Options struct {
	// Repo is a git repository. With it, the source is a commit or a range.
	Repo string
	// Stdin is read for the source "-".
	Stdin io.Reader
	// Timeout replaces DefaultTimeout.
	Timeout  time.Duration
	Progress progress.Sink
}

// Found is what a source holds.
type Found struct {
	// Changes are in the order in which they apply. There is at least one.
	Changes []*Change
	// Notes name what was passed over, such as a mail without a patch.
	Notes finding.List
}

// Read reads a file, a URL, or with Options.Repo a commit or a range of commits.
func Read(ctx context.Context, source string, options Options) (*Found, error) {
	switch {
	case options.Repo != "":
		return readGit(ctx, git.Repo(options.Repo), source)
	case plaintext.HasAnyPrefix(strings.ToLower(source), "http://", "https://"):
		return readURL(ctx, source, options)
	case source == "-" && options.Stdin != nil:
		return readStream("standard input", options.Stdin)
	}
	file, err := os.Open(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: no such file\n  give a file, an http or https URL, or a commit with --repo DIR",
			redact.Text(source))
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	found, err := readStream(source, file)
	if err == nil && len(found.Changes) == 1 && found.Changes[0].FileName == "" {
		found.Changes[0].FileName = filepath.Base(source)
	}
	return found, err
}

// readStream reads the changes in r, which is decompressed as name's ending says.
func readStream(name string, r io.Reader) (*Found, error) {
	data, err := decompress.ReadAll(name, r)
	if err != nil {
		return nil, err
	}
	return Parse(name, data)
}

// Parse reads the changes in a patch, a mail, an mbox or a web page. It is an error if there is none.
func Parse(name string, data []byte) (*Found, error) {
	if bytes.Count(data, []byte("\n")) > limits.Lines {
		return nil, limits.TooMany("lines", limits.Lines).At(name, 0)
	}
	found := &Found{}
	if err := found.add(name, data, 0); err != nil {
		return nil, err
	}
	return found, found.check(name, data)
}

func (f *Found) check(name string, data []byte) error {
	switch {
	case len(f.Changes) > MaxChanges:
		return limits.TooMany("patches", MaxChanges).At(name, 0).Remedyf("pick it in parts")
	case len(f.Changes) > 0:
		return nil
	}
	if err := plaintext.Check(name, data, limits.File); err != nil {
		return err
	}
	return finding.Errorf(tagNoPatch, "holds no patch").At(name, 0).
		Remedyf(`a patch has "--- OLD" and "+++ NEW" lines, and hunks that start with "@@"`)
}

// passOver tells the user of something in the source that gives no patch.
func (f *Found) passOver(tag, source, what, why string) {
	f.Notes = append(f.Notes, finding.Infof(tag, "passed over %q, which %s", what, why).At(source, 0))
}

// add reads a document of any kind, which lies so many attachments deep.
func (f *Found) add(name string, data []byte, depth int) error {
	data = bytes.TrimPrefix(data, []byte(plaintext.BOM))
	if bytes.Contains(data, []byte("\x1b[1mdiff ")) { // git's output, saved with its colours
		data = []byte(terminal.Strip(string(data)))
	}
	change := &Change{Source: name}
	title := ""
	if isHTML(data) {
		data, title = renderHTML(data)
		change.noteHTML()
	} else {
		data = change.unescape(data)
	}
	if mails := splitMails(data); mails != nil {
		return f.addMails(*change, mails, depth)
	}
	if message, ok := change.cutDiff(data); ok {
		change.readPage(message, title)
		f.Changes = append(f.Changes, change)
	}
	return nil
}

// Restore returns the change's diff, repaired if it was damaged on its way, for the tree that it is to be applied to.
// The strip level may be repair.GuessStrip.
func (c *Change) Restore(tree patches.Tree, strip int) (*repair.Result, error) {
	if !c.Exact {
		options := repair.Options{Strip: strip, Known: c.known, MaybeEscaped: c.maybeEscaped}
		result, err := repair.Diff(c.Source, c.Diff, tree, options)
		if err != nil {
			return nil, err
		}
		return result, repair.CheckWhole(result.Patch, c.received)
	}
	patch, err := patches.Parse(c.Source, c.Diff)
	if err == nil {
		err = repair.CheckWhole(patch, c.received)
	}
	if strip == repair.GuessStrip {
		strip = repair.Strip(patch.Files, tree)
	}
	return &repair.Result{Patch: patch, Strip: strip, Certainty: repair.Intact}, err
}
