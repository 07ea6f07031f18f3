package trial

import (
	"context"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lock"
)

// Stored tests the cell whose result is in dir, and adds the verdicts to that result.
// What keeps the cell from being tested is among the outcome's findings.
func Stored(ctx context.Context, dir string, options Options) (Outcome, error) {
	unlock, err := lock.Wait(ctx, dir, lock.Exclusive, func() {
		if options.Progress != nil {
			options.Progress(dir).Stepf("waiting for another build or test")
		}
	})
	if err != nil {
		return Outcome{}, err
	}
	defer unlock()
	r, err := result.Read(dir)
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := Test(ctx, dir, &r, options)
	if err == nil {
		err = r.Write(dir)
	}
	findings, failure := finding.Split(err)
	if failure != nil {
		findings = finding.List{finding.Errorf(finding.TagToolFailure, "%v", failure)}
	}
	outcome.Findings = append(outcome.Findings, findings...)
	return outcome, ctx.Err()
}
