// Package patchheader reads and edits the DEP-3 header of a patch on disk: one of a series, or any patch's file.
package patchheader

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/gpudeb/gpudeb/patches/dep3"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
)

// Options says which patch is meant, and how its header is to change.
type Options struct {
	// Dir is an absolute path in the tree. PatchesDir is where the tree keeps its patches, if not where it is usual.
	Dir, PatchesDir string
	// Patch is a patch of the series or else a file. By default it is the top patch.
	Patch string
	// The fields in Unset go, those in Set get their one value, and those in Add get one more.
	Unset    []string
	Set, Add []dep3.Field
}

// Result is a patch's header after the edits.
type Result struct {
	Patch    string
	Header   *dep3.Header
	Warnings finding.List
}

// Edit makes all the edits or none. Without any, it only reads.
func Edit(ctx context.Context, o Options) (*Result, error) {
	readOnly := len(o.Unset)+len(o.Set)+len(o.Add) == 0
	s, name, err := open(ctx, o, readOnly)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	text, err := s.Header(name)
	if err != nil {
		return nil, err
	}
	r := &Result{Patch: name, Header: dep3.Parse(text)}
	if err := r.Header.CheckLength(s.PatchFile(name)).Err(); err != nil || readOnly {
		return r, err
	}
	for _, field := range o.Unset {
		r.Header.Delete(field)
	}
	for i, field := range slices.Concat(o.Set, o.Add) {
		if err := r.assign(s.PatchFile(name), field, i >= len(o.Set)); err != nil {
			return nil, err
		}
	}
	if err := s.SetHeader(name, r.Header.Bytes()); err != nil {
		return nil, err
	}
	return r, s.Commit()
}

// open opens the stack that has the patch. A file outside the series is opened as the patch of its own directory.
func open(ctx context.Context, o Options, readOnly bool) (*quilt.Stack, string, error) {
	options := quilt.Options{Patches: o.PatchesDir, ReadOnly: readOnly}
	root, debian := source.StackRoot(o.Dir)
	if debian && o.PatchesDir == "" {
		options = source.StackOptions(root, options)
	} else {
		root = quilt.FindRoot(o.Dir, options)
	}
	s, err := quilt.Open(ctx, root, options)
	if err != nil {
		return nil, "", err
	}
	name := s.Top()
	if o.Patch != "" {
		name, err = s.Find(o.Patch)
	} else if name == "" {
		err = errors.New("no patch is applied, so name one")
	}
	if err == nil {
		return s, name, nil
	}
	s.Close()
	if info, statErr := os.Stat(o.Patch); statErr != nil || !info.Mode().IsRegular() {
		return nil, "", err
	}
	options = quilt.Options{Patches: ".", PC: ".gpudeb-no-stack", ReadOnly: readOnly}
	s, err = quilt.Open(ctx, filepath.Dir(o.Patch), options)
	return s, filepath.Base(o.Patch), err
}

func (r *Result) assign(file string, f dep3.Field, add bool) error {
	if err := dep3.CheckName(f.Name); err != nil {
		return err
	}
	if near := suggest.Nearest(f.Name, dep3.Names()); near != "" && !dep3.Known(f.Name) {
		r.Warnings = append(r.Warnings,
			finding.Warnf("dep3-unknown-field", "%s is no field of DEP-3; did you mean %s?", f.Name, near))
	}
	switch {
	case add && dep3.Known(f.Name) && !dep3.Repeats(f.Name) && r.Header.Get(f.Name) != "":
		return fmt.Errorf("%s cannot repeat; use --set", f.Name)
	case add:
		r.Header.Add(f.Name, f.Value)
	case f.Is(dep3.Description) && !strings.Contains(f.Value, "\n"):
		r.Header.SetSummary(f.Value)
	default:
		r.Header.Set(f.Name, f.Value)
	}
	if _, err := control.OnlyFor(file, r.Header); f.Is(dep3.OnlyFor) {
		return err
	}
	return nil
}
