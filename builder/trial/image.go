package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/internal/stored"
	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/source/dsc"
	"mvdan.cc/sh/v3/syntax"
)

// The files of a test image are all in one directory.
const (
	imageDir    = "gpudeb-test"
	bedsFile    = "beds.json"
	imageFormat = 1
	// containerBed is the system that a container engine runs.
	containerBed = "container"
)

// imageBeds is what a test image says of its systems.
type imageBeds struct {
	Format  int      `json:"format"`
	Beds    []*bed   `json:"beds"`
	Skipped []string `json:"skipped"` // the kinds of test that have no beds

	debsDir string
}

func (i imageBeds) find(name string) *bed {
	if at := slices.IndexFunc(i.Beds, func(b *bed) bool { return b.Name == name }); at >= 0 {
		return i.Beds[at]
	}
	return nil
}

// systemName ties a bed's system to packages with the relations that it was solved for.
func (t *trial) systemName(bed string) string { return "test " + t.signature() + " " + bed }

// findImage reads the beds of the image that was written for these packages, if one of the cache's images was.
func (t *trial) findImage(ctx context.Context) (warnings finding.List, err error) {
	if len(t.Cache.Images) == 0 {
		return nil, nil
	}
	dir, found, err := t.shared.FilesNamed(ctx, t.systemName(containerBed))
	if !found && len(t.shared.Warnings) == 0 {
		return finding.List{finding.Warnf("image-mismatch",
			"the test systems of %s are refused: it was not written for %s with these dependencies",
			strings.Join(t.Cache.Images, " and "), t.built.Source).
			Remedyf("to write one that needs no indexes: gpudeb image --test %s --to IMAGE", t.dir)}, err
	}
	if !found {
		return t.shared.Warnings, err
	}
	t.image.debsDir = filepath.Join(dir, "debs")
	return nil, stored.Read(filepath.Join(dir, bedsFile), "the list of an image's systems", imageFormat, &t.image)
}

// bedFromImage returns nil if the image lacks the bed, or has one that expects a driver which it will not be given.
func (r *run) bedFromImage(ctx context.Context, name string) (*bed, error) {
	offered := r.image.find(name)
	if offered == nil || offered.WithoutDriver && !r.withoutDriver {
		return nil, nil
	}
	b := *offered
	if len(b.Problems) == 0 {
		b.Problems = nil
	}
	if len(b.Debs) > 0 {
		b.debsDir = r.image.debsDir
	}
	if !b.exists() {
		return &b, nil
	}
	system, found, err := r.SystemNamed(ctx, r.systemName(name))
	if !found {
		return nil, err
	}
	b.system = system
	return &b, nil
}

// WriteImage writes the systems that the cell in dir is tested in, to a registry or to a file ending in .tar.
// With it [Test] needs no indexes, for this build and for any with the same relations and tests. A container engine
// runs the autopkgtests of this build in it. The image holds no GPU driver.
func WriteImage(ctx context.Context, dir, to string, options Options) (none layers.WrittenImage, err error) {
	if slices.Contains(options.Skip, result.Autopkgtest) {
		return none, errors.New("a test image runs the autopkgtests, so they cannot be skipped")
	}
	built, err := result.Read(dir)
	if err != nil {
		return none, err
	}
	t, err := open(ctx, dir, built, options, true)
	if err != nil {
		return none, err
	}
	defer t.shared.Close()
	r := &run{trial: t, Workspace: t.shared}
	for _, k := range kinds() {
		if slices.Contains(t.Skip, k.name) {
			continue
		}
		if err := k.prepare(r, ctx); err != nil {
			return none, err
		}
	}
	image, err := r.describeImage()
	if err != nil {
		return none, err
	}
	return r.WriteImage(ctx, to, image)
}

// prepareContainer makes the one system that a container has for all the tests: the dependencies of as many as can be
// installed together, and autopkgtest. Its later moves run those tests.
func (r *run) prepareContainer(ctx context.Context, suite *testSuite) error {
	_, err := r.bed(ctx, containerBed, func() (*bed, error) {
		b, err := r.solveBed(ctx, nil, want{"installing nothing", nil, nil})
		if err != nil {
			return nil, err
		}
		var all relation.List
		var chosen []string
		source, mode := "/tmp/tree/", "plain"
		for _, test := range suite.tests {
			depends, err := suite.depends(test, r.built.Architecture)
			if err != nil || test.Verdict != "" {
				continue
			}
			depends, err = r.testDepends(ctx, depends)
			if err != nil {
				return nil, err
			}
			wider, err := r.solveBed(ctx, nil, want{"installing the packages", slices.Concat(all, depends), r.debs})
			if finding.From(err) != nil {
				r.Warnings = append(r.Warnings, finding.Warnf("test-not-in-container",
					"a container of the image will not run the test %s, whose dependencies it cannot have", test.Name))
				continue
			} else if err != nil {
				return nil, err
			}
			b, all, chosen = wider, append(all, depends...), append(chosen, "--test-name="+test.Name)
			if test.has("needs-sudo") {
				mode = "sudo"
			}
			if test.has("build-needed") {
				source = suite.dscInside()
			}
		}
		b.spec.Tools = relation.Names(runnerPackages...)
		b.Moves = append(b.Moves, move{Runs: [][]string{
			{"dpkg-source", "--no-copy", "--extract", suite.dscInside(), "/tmp/tree"},
			{"touch", "/tmp/tree/debian/files"},
			{"sh", "/" + imageDir + "/prepare", jail.UserName, mode},
			slices.Concat([]string{"exec", "autopkgtest", "--user=" + jail.UserName}, commonOptions, chosen,
				[]string{source, "--", "null"}),
		}})
		return b, nil
	})
	return err
}

func (r *run) describeImage() (image layers.Image, err error) {
	image.Files, image.Command = map[string]layers.ImageFile{}, []string{"/" + imageDir + "/run"}
	put := func(name string, file layers.ImageFile) { image.Files[path.Join(imageDir, name)] = file }
	listed := imageBeds{Format: imageFormat, Skipped: r.Skip}
	for _, b := range slices.Backward(r.used) { // the container's was the last to be made, and must come first
		if listed.find(b.Name) != nil {
			continue
		}
		listed.Beds = append(listed.Beds, b)
		if b.exists() {
			image.Systems = append(image.Systems, layers.NamedSystem{System: b.system, Name: r.systemName(b.Name)})
		}
		for _, name := range b.Debs {
			put("debs/"+name, layers.ImageFile{From: filepath.Join(b.debsDir, name)})
		}
	}
	for _, d := range r.debs {
		put("own/"+d.Name+".deb", layers.ImageFile{From: d.path})
	}
	source, err := dsc.Read(r.filesEnding(".dsc")[0])
	if err != nil {
		return image, err
	}
	for _, name := range source.Names() {
		put("files/"+name, layers.ImageFile{From: source.Beside(name)})
	}
	script, err := containerScript(listed.find(containerBed))
	if err != nil {
		return image, err
	}
	text, err := json.Marshal(listed)
	put("run", layers.ImageFile{Text: script, Executable: true})
	put("prepare", layers.ImageFile{Text: prepareScript})
	put(bedsFile, layers.ImageFile{Text: string(text)})
	return image, err
}

func containerScript(b *bed) (string, error) {
	script := fmt.Sprintf("#!/bin/bash\nset -e\nexport DEBIAN_FRONTEND=noninteractive\nln -s /%s %s\n",
		imageDir, path.Dir(filesInside))
	for _, m := range b.Moves {
		for _, args := range m.Runs {
			var words []string
			for _, arg := range args {
				word, err := syntax.Quote(arg, syntax.LangBash)
				if err != nil {
					return "", err
				}
				words = append(words, word)
			}
			script += strings.Join(words, " ") + "\n"
		}
	}
	return script, nil
}
