package builder

import (
	"context"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/finding"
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
// since the package may be meant for another machine.
func WriteSources(ctx context.Context, jobs []*plan.Job) ([]*Source, error) {
	sources := make([]*Source, len(jobs))
	for i, job := range jobs {
		sources[i] = &Source{ID: job.ID, Source: job.Source, Version: job.Version, Findings: job.Findings, job: job}
		sources[i].Files = []string{}
	}
	return sources, parallel.Each(sources, func(s *Source) error { return s.write(ctx) })
}

func (s *Source) write(ctx context.Context) error {
	if !s.job.Writable {
		return nil
	}
	written, err := s.job.Package.Write(ctx, s.job.Spec, s.job.Dir)
	if err != nil {
		s.Findings, err = finding.Split(err)
		return err
	}
	s.Written, s.Findings = written, s.Findings.AsWarnings()
	return nil
}
