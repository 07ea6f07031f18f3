package plan

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
)

// placedProblems is how many unmet dependencies get their line. Each costs a search of all the dependencies.
const placedProblems = 100

// solve has apt work out what the cell's build installs. If it cannot, the cell gets the reasons and advice.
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
	j.Packages = len(j.Solution.Install)
	j.DownloadSize, j.InstalledSize = j.Solution.DownloadSize(), j.Solution.InstalledSize()
	problems, unsatisfiable := errors.AsType[archive.Unsatisfiable](err)
	if !unsatisfiable {
		return err
	}
	advice, err := j.Target.Advise(ctx, problems, j.Profiles)
	if err != nil {
		return err
	}
	for i, problem := range problems {
		f := problem.Finding()
		f.Remedy = j.remedy(problem, advice.Backported[i], advice.From[i])
		if len(problem.Wanted) > 0 && i < placedProblems {
			f = j.Package.Packaging.Place(f, j.Spec.Flavour, problem.Wanted[0].Name)
		}
		j.Findings = append(j.Findings, f)
	}
	if len(advice.Order) > 0 {
		j.Findings = append(j.Findings, j.backportFirst(advice))
	}
	return nil
}

func (j *Job) remedy(problem archive.Problem, backported *archive.Package, from archive.Backport) string {
	const elsewhere = "add a repository that has it with --extra-repository, or the package with --extra-package"
	inBackports := ""
	if j.Target.Suite.Released {
		inBackports = j.Suite + "-backports does not have it; "
	}
	switch {
	case len(problem.Missing) == 0:
		return ""
	case backported != nil:
		return fmt.Sprintf("%s has %s; to use it, add --backports", backported.Suite, backported)
	case from.Source != "":
		return fmt.Sprintf("%s%s does, from the source package %s %s", inBackports, from.Suite, from.Source, from.Version)
	}
	return "no later suite has it either; check its spelling, or " + elsewhere
}

// backportFirst lists the commands that supply what the cell lacks.
func (j *Job) backportFirst(advice archive.Advice) finding.Finding {
	var names, commands []string
	for _, backport := range advice.Order {
		names = append(names, backport.Source)
		commands = append(commands, fmt.Sprintf("gpudeb build %s --suite %s --repo repo", backport, j.Target.Suite))
	}
	message := "backport first, in this order: " + strings.Join(names, ", ")
	if len(advice.Cycle) == 1 {
		message += "\n" + advice.Cycle[0] + " needs its own packages to build; a --profile may avoid that"
	} else if len(advice.Cycle) > 1 {
		message += "\n" + strings.Join(advice.Cycle, ", ") + " need each other to build; a --profile may avoid that"
	}
	if len(advice.Lacking) > 0 {
		message += fmt.Sprintf("\nthey also need %s, which no later suite has", advice.Lacking)
	}
	if advice.Truncated {
		return finding.Infof("backport-first", "%s\nthese need still more; the search stopped here", message)
	}
	return finding.Infof("backport-first", "%s", message).
		Remedyf("%s\nthen add --repo repo to this command", strings.Join(commands, "\n"))
}
