package builder

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lock"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/source/checkout"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// The names in a cell's directory, besides the packages and the result.
const (
	logName   = "build.log"
	workDir   = ".work"  // the build in progress
	failedDir = "failed" // what the last build made, if it failed
	othersDir = "others" // the last result of each other source package that was built here
)

var reservedNames = []string{result.FileName, logName, failedDir, othersDir, result.TestsDir}

// lockDir makes a cell's directory, and waits until no other run is using it.
func lockDir(ctx context.Context, dir string, sink progress.Sink) (unlock func(), err error) {
	if err := checkout.MakeIgnored(filepath.Dir(filepath.Dir(dir))); err != nil { // OUT
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	return lock.Wait(ctx, dir, lock.Exclusive, func() { sink.Stepf("waiting for another build in %s", dir) })
}

// takeTurn makes the result in a cell's directory that of the given source, if it has one. Several packages may share
// an OUT, and none may erase how another's build ended.
func takeTurn(dir, source string) error {
	if last, err := result.Read(dir); err == nil && last.Source != source && plaintext.IsName(last.Source) {
		if err := moveResult(last, dir, filepath.Join(dir, othersDir, last.Source)); err != nil {
			return err
		}
	}
	aside := filepath.Join(dir, othersDir, source)
	if own, err := result.Read(aside); err == nil {
		if err := moveResult(own, aside, dir); err != nil {
			return err
		}
	}
	return os.RemoveAll(aside)
}

// moveResult moves a result with its logs and its failed build. Its packages stay where they are.
func moveResult(r result.Result, from, to string) error {
	if err := os.MkdirAll(to, 0o777); err != nil {
		return err
	}
	for i, file := range r.Files {
		r.Files[i].Name, _ = filepath.Rel(to, filepath.Join(from, file.Name)) // they share a beginning
	}
	if err := r.Write(to); err != nil {
		return err
	}
	for _, name := range []string{logName, failedDir, result.TestsDir} {
		err := os.Rename(filepath.Join(from, name), filepath.Join(to, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.Remove(filepath.Join(from, result.FileName))
}

// shelf says whose the files in a cell's directory are, by the .dsc and .changes files that list them.
type shelf struct {
	job *plan.Job
	// own belong to an earlier build of the job's version, and others to other versions and packages.
	own, others map[string]bool
	// outdated says that own were made from other inputs.
	outdated bool
}

func readShelf(job *plan.Job) shelf {
	s := shelf{job: job, own: map[string]bool{}, others: map[string]bool{}}
	entries, _ := os.ReadDir(job.Dir)
	for _, entry := range entries {
		kind := filepath.Ext(entry.Name())
		if kind != ".dsc" && kind != ".changes" {
			continue
		}
		list, err := dsc.Read(filepath.Join(job.Dir, entry.Name()))
		if err != nil {
			continue
		}
		owner := s.others
		if list.Source == job.Source && list.Version == job.Version {
			owner = s.own
			s.outdated = s.outdated || kind == ".dsc" && list.Get(dsc.InputField) != job.InputHash
		}
		for _, name := range list.Names() {
			owner[name] = true
		}
	}
	return s
}

// check refuses new files that would replace different ones which are not the job's own.
func (s shelf) check(paths []string) error {
	for _, path := range paths {
		name := filepath.Base(path)
		// A delivery that was killed can leave files of this version that nothing lists.
		isOwn := s.own[name] || strings.Contains(name, dsc.Stem("", s.job.Version))
		there := filepath.Join(s.job.Dir, name)
		if isOwn && !s.others[name] || !files.Exists(there) {
			continue
		}
		old, _ := describeFile(there)
		fresh, err := describeFile(path)
		if err != nil {
			return err
		}
		if fresh != old {
			return finding.Errorf("file-taken", "%s %s has a different file of this name, and may not replace this one",
				s.job.Source, s.job.Version).At(there, 0).Remedyf("move it away, or choose another directory with -o")
		}
	}
	return nil
}

// deliver moves finished files into the job's directory. What was made under the same version from other inputs goes
// first, so that a version never has two contents there.
func deliver(job *plan.Job, paths []string) error {
	s := readShelf(job)
	if err := s.check(paths); err != nil {
		return err
	}
	var stale []string
	if last, err := result.Read(job.Dir); err == nil && s.outdated && last.Source == job.Source {
		stale = append(stale, result.FileName)
	}
	for name := range s.own {
		if s.outdated && !s.others[name] && !dsc.IsOrig(name) {
			stale = append(stale, name)
		}
	}
	for _, name := range stale {
		if err := os.RemoveAll(filepath.Join(job.Dir, name)); err != nil {
			return err
		}
	}
	for _, path := range paths {
		if err := os.Rename(path, filepath.Join(job.Dir, filepath.Base(path))); err != nil {
			return err
		}
	}
	return nil
}

func describeFile(path string) (result.File, error) {
	sum, size, err := files.SHA256(path)
	return result.File{Name: filepath.Base(path), Size: size, SHA256: sum}, err
}
