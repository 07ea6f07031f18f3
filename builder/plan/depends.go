package plan

import (
	"context"
	"errors"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
)

// placedProblems is how many unmet dependencies get their line and a remedy.
// Each costs a search of all the dependencies.
const placedProblems = 100

// solve has apt work out what the cell's build installs. If it cannot, the cell gets the reasons.
func (j *Job) solve(ctx context.Context) (err error) {
	j.Base, err = j.Target.Base(ctx)
	if err != nil {
		if findings := finding.From(err); findings != nil {
			return finding.Errorf("broken-base-system",
				"the base system of %s cannot be installed at present\n%v", j.Suite, findings)
		}
		return err
	}
	j.Solution, err = j.Target.Solve(ctx, archive.Request{Depends: j.Depends, Conflicts: j.Conflicts, Base: j.Base})
	j.Packages, j.InstalledSize = len(j.Solution.Install), j.Solution.InstalledSize()
	for _, p := range j.Solution.Install {
		j.DownloadSize += p.File.Size
	}
	problems, unsatisfiable := errors.AsType[archive.Unsatisfiable](err)
	if !unsatisfiable {
		return err
	}
	j.lacksPackages = true
	for i, problem := range problems {
		f := problem.Finding()
		if len(problem.Wanted) > 0 && i < placedProblems {
			f.Remedy = j.remedy(ctx, problem)
			f = j.Package.Packaging.Place(f, j.Spec.Flavour, problem.Wanted[0].Name)
		}
		j.Findings = append(j.Findings, f)
	}
	return ctx.Err()
}
