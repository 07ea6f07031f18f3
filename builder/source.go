package builder

import (
	"context"
	"os"
	"path/filepath"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/source"
)

// Source is one cell's source package. Dsc is empty if it could not be written.
type Source struct {
	ID      string `json:"id"`
	Source  string `json:"source"`
	Version string `json:"version"`
	source.Written
	Findings finding.List `json:"findings"`

	job *plan.Job
}

// WriteSources writes each job's source package into its directory. What would only stop a build is a warning here,
// since the package may be meant for another machine. With a signKey it signs them.
func WriteSources(ctx context.Context, jobs []*plan.Job, signKey string) ([]*Source, error) {
	if err := checkKey(ctx, signKey); err != nil {
		return nil, err
	}
	sources := make([]*Source, len(jobs))
	for i, job := range jobs {
		sources[i] = &Source{ID: job.ID, Source: job.Source, Version: job.Version, Findings: job.Findings, job: job}
		sources[i].Files = []string{}
	}
	return sources, parallel.Each(sources, func(s *Source) error { return s.write(ctx, signKey) })
}

func (s *Source) write(ctx context.Context, signKey string) error {
	if !s.job.Writable {
		return nil
	}
	unlock, err := lockDir(ctx, s.job.Dir, nil)
	if err != nil {
		return err
	}
	defer unlock()
	job, err := s.job.Current(ctx)
	s.Version, s.Findings = job.Version, job.Findings
	if err != nil || !job.Writable {
		return err
	}
	work := filepath.Join(job.Dir, workDir)
	defer os.RemoveAll(work)
	written, err := job.Package.Write(ctx, job.Spec, work)
	if err == nil {
		err = signChanges(ctx, signKey, work, written.Changes)
	}
	if err == nil {
		err = deliver(job, written.Files)
	}
	if err != nil {
		s.Findings, err = finding.Split(err)
		return err
	}
	delivered := func(path string) string { return filepath.Join(job.Dir, filepath.Base(path)) }
	s.Dsc, s.Changes, s.Findings = delivered(written.Dsc), delivered(written.Changes), job.Findings.AsWarnings()
	s.Files = lists.Map(written.Files, delivered)
	return nil
}
