package verify

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// checkInstallable asks the indexes whether apt could install each package, and what that would do to the suite's.
func checkInstallable(ctx context.Context, b build) (finding.List, error) {
	suite, err := b.job.Target.Index(ctx)
	if err != nil {
		return nil, err
	}
	companions, err := b.job.Companions(ctx)
	if err != nil {
		return nil, err
	}
	// What was built counts, and not a sibling's or a later step's prediction of it.
	packages := slices.Concat(b.controls, slices.DeleteFunc(companions, func(predicted deb822.Stanza) bool {
		return slices.ContainsFunc(b.controls, func(own deb822.Stanza) bool {
			return own.Get("Package") == predicted.Get("Package")
		})
	}))
	available, err := suite.WithInstalled(b.hostStatus)
	if err != nil {
		return nil, err
	}
	index, added := available.Replacing(packages)
	own := added[:len(b.controls)]

	var findings finding.List
	var backported []string
	for _, p := range own {
		chosen, err := index.CheckPackage(ctx, p)
		problems, unsatisfiable := errors.AsType[archive.Unsatisfiable](err)
		if err != nil && !unsatisfiable {
			return nil, err
		}
		for _, problem := range problems {
			findings = append(findings, finding.Errorf("uninstallable",
				"apt could not install %s in %s: %s", p.Name, b.job.Suite, problem.Message).
				Remedyf("mend the relation in debian/control, or let gpudeb backport supply what is missing"))
		}
		for _, needed := range chosen {
			if strings.HasPrefix(needed.Suite, b.job.Suite+"-backports") {
				backported = append(backported, needed.Name)
			}
		}
	}
	if len(backported) > 0 {
		names, from := lists.Distinct(backported), "/"+b.job.Suite+"-backports"
		findings = append(findings,
			finding.Infof("users-need-backports", "users will need %s too, for %s", from[1:], strings.Join(names, ", ")).
				Remedyf("apt may need to be told; add to their apt install: %s%s", strings.Join(names, from+" "), from))
	}
	for _, victim := range suite.Strands(packages) {
		switch {
		case victim.By.Source != b.job.Source:
		case !victim.Obsolete():
			findings = append(findings, finding.Errorf(finding.TagMakesUninstallable, "%s", victim).
				Remedyf("let gpudeb backport bring a newer %s too, or give %s \"Breaks: %[1]s\"", victim.Name, victim.By.Name))
		case victim.Suite != archive.InRepo:
			findings = append(findings, finding.Warnf("obsoletes-package", "%s; this version no longer builds it", victim))
		}
	}
	return findings, nil
}
