package plan_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/testrepo"
	"github.com/gpudeb/gpudeb/source"
)

const sample = "testdata/format-1.json"

func ExampleRead() {
	frozen, _ := plan.Read("testdata/format-1.json")
	for _, cell := range frozen.Cells {
		fmt.Println(cell.ID, cell.Version, cell.Buildable)
	}
	// Output:
	// bookworm/base 1.2-3~bpo12+1 true
	// bookworm/cuda 1.2-3~bpo12+1+cuda11.8 true
	// sid/base 1.2-3 true
	// sid/cuda 1.2-3 false
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// workspace is a copy of the test package, and a mirror that it can be planned against.
type workspace struct {
	*testing.T
	dir string
}

func newWorkspace(t *testing.T) workspace {
	w := workspace{t, t.TempDir()}
	setUp := exec.Command(must(filepath.Abs("../../testdata/plan/set-up")))
	setUp.Dir = w.dir
	check(setUp.Run())
	check(testrepo.Write(w.path("mirror"), "bookworm", testrepo.Base, w.read("tools"), w.read("cuda-11.8")))
	return w
}

func (w workspace) path(name string) string { return filepath.Join(w.dir, name) }
func (w workspace) read(name string) string { return string(must(os.ReadFile(w.path(name)))) }

func (w workspace) replace(name, old, text string) {
	check(os.WriteFile(w.path(name), []byte(strings.Replace(w.read(name), old, text, 1)), 0o644))
}

func (w workspace) load() (*source.Package, plan.Options) {
	client := must(archive.New(w.Context(), archive.Options{CacheDir: w.path("cache"), Arch: "amd64", Mirror: testrepo.Mirror(w.path("mirror"))}))
	return must(source.Load(w.Context(), w.path("demo"), source.Options{CacheDir: w.path("cache")})),
		plan.Options{Archive: client, Suites: []string{"bookworm"}, Out: w.path("out")}
}

func (w workspace) freeze(change func(*plan.Options)) *plan.Plan {
	pkg, options := w.load()
	change(&options)
	check(os.WriteFile(w.path("plan.json"), must(json.Marshal(must(plan.Make(w.Context(), pkg, options)).Plan)), 0o644))
	return must(plan.Read(w.path("plan.json")))
}

func (w workspace) remake(frozen *plan.Plan, id string) *plan.Job {
	pkg, options := w.load()
	return must(frozen.Thaw(w.Context(), pkg, options, id)).Jobs[0]
}

func TestAFrozenCellKeepsItsVersionAndOptions(t *testing.T) {
	w := newWorkspace(t)
	frozen := w.freeze(func(o *plan.Options) { o.Counter, o.Official, o.Profiles = 4, true, []string{"nocheck"} })
	cell := w.remake(frozen, "bookworm/cuda")
	got := fmt.Sprint(cell.Buildable, " ", cell.Spec.Version, " ", cell.Spec.Distribution, " ", cell.Target.Suite, " ", cell.Depends)
	if want := "true 1.2-3~bpo12+4 bookworm-backports bookworm-backports debhelper-compat (= 13), nvidia-cuda-toolkit (>= 11.0), g++-11"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	pkg, options := w.load()
	if _, err := frozen.Thaw(t.Context(), pkg, options, "bookworm/cdua"); err == nil || !strings.Contains(err.Error(), "did you mean bookworm/cuda?") {
		t.Errorf("got %v", err)
	}
}

func TestAFrozenCellRefusesChangedInputs(t *testing.T) {
	w := newWorkspace(t)
	frozen := w.freeze(func(*plan.Options) {})
	refused := func(id, cause string) {
		t.Helper()
		if cell := w.remake(frozen, id); cell.Buildable || cell.Writable || !strings.Contains(cell.Findings.Error(), cause) {
			t.Errorf("%s: buildable %t, findings %v", id, cell.Buildable, cell.Findings)
		}
	}
	check(testrepo.Write(w.path("mirror"), "bookworm", testrepo.Base, w.read("tools"), strings.ReplaceAll(w.read("cuda-11.8"), "11.8", "12.4")))
	refused("bookworm/cuda", `planned with the toolkit "cuda11.8" and now gets "cuda12.4"`)
	if cell := w.remake(frozen, "bookworm/base"); !cell.Buildable {
		t.Errorf("another cell's toolkit stops the base: %v", cell.Findings)
	}
	w.replace("demo/debian/patches/succeed.patch", "return 0", "return 3")
	refused("bookworm/base", "is not the one that was planned")
}

func TestOnlyAVersionThatWasUsedRaisesTheCounter(t *testing.T) {
	w := newWorkspace(t)
	check(os.MkdirAll(w.path("out/bookworm/base"), 0o755))
	for status, want := range map[result.Status]string{result.Built: "+4", result.Failed: "+3", result.Unbuildable: "+3"} {
		earlier := result.New("bookworm/base")
		earlier.Source, earlier.Version, earlier.InputHash, earlier.Status = "demo", "1.2-3~bpo12+3", "other", status
		check(earlier.Write(w.path("out/bookworm/base")))
		if got := w.freeze(func(*plan.Options) {}).Cells[0].Version; got != "1.2-3~bpo12"+want {
			t.Errorf("after a result that is %s: %s", status, got)
		}
	}
}

func TestAPlanOfTheFirstFormatOpensWhole(t *testing.T) {
	var stored, again any
	check(json.Unmarshal(must(os.ReadFile(sample)), &stored))
	check(json.Unmarshal(must(json.Marshal(must(plan.Read(sample)))), &again))
	if !holds(again, stored) {
		t.Errorf("the sample reads as %v", again)
	}
}

// holds reports whether a JSON value has all that part has.
func holds(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		object, _ := whole.(map[string]any)
		for key, value := range part {
			if !holds(object[key], value) {
				return false
			}
		}
		return true
	case []any:
		list, _ := whole.([]any)
		return slices.EqualFunc(list, part, holds)
	}
	return reflect.DeepEqual(whole, part)
}

func TestReadRefusesWhatIsNoPlan(t *testing.T) {
	text, path := string(must(os.ReadFile(sample))), filepath.Join(t.TempDir(), "plan.json")
	for content, want := range map[string]string{
		"\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"):      "",
		strings.Replace(text, `"format": 1`, `"format": 2`, 1): "upgrade gpudeb",
		strings.ReplaceAll(text, `"sid`, `"..`):                "cell 3 has no id",
		strings.ReplaceAll(text, "bpo12", "/../"):              "invalid character",
		text[:len(text)/2]:               "not a plan",
		`{"format": 1, "cells": [null]}`: "cell 1 has no id",
		"CELL VERSION\n":                 "gpudeb plan --json",
	} {
		check(os.WriteFile(path, []byte(content), 0o644))
		if _, err := plan.Read(path); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
