package builder

import (
	"context"
	"slices"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/builder/trial"
	"github.com/gpudeb/gpudeb/control/archive"
)

// testAndPublish takes a built and stored cell through its tests, if any are wanted, and publishes it unless one fails.
func (b *cellBuild) testAndPublish(ctx context.Context) error {
	if b.Test != nil && !b.hasPassed() {
		if err := b.test(ctx); err != nil {
			return err
		}
	}
	if b.result.OK() {
		return b.publish(ctx)
	}
	if b.Repo != "" {
		b.sink.Stepf("not published, because of its tests")
	}
	return nil
}

// hasPassed reports whether a build that was kept has passed all the tests that are wanted now.
func (b *cellBuild) hasPassed() bool {
	for _, kind := range trial.Kinds() {
		isOfKind := func(t result.Test) bool { return t.Kind() == kind }
		if !slices.Contains(b.Test.Skip, kind) && !slices.ContainsFunc(b.result.Tests, isOfKind) {
			return false
		}
	}
	return b.result.OK() && b.Test.GPU == nil
}

func (b *cellBuild) test(ctx context.Context) error {
	b.sink.Stepf("testing")
	options := *b.Test
	options.Target = func(result.Result) (*archive.Target, error) { return b.job.Target, nil }
	if _, err := trial.Test(ctx, b.job.Dir, &b.result, options); err != nil {
		return err
	}
	stored := b.result
	stored.Reused = false
	return stored.Write(b.job.Dir)
}
