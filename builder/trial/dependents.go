package trial

import (
	"context"
	"maps"
	"slices"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// dependents is the kind of test that runs other packages' autopkgtests.
const dependents = "dependents"

// mostDependents bounds the source packages whose tests are run. Some libraries have thousands of users.
const mostDependents = 20

// testDependents runs the tests of the suite's packages that depend on what the cell replaces.
func (r *run) testDependents(ctx context.Context) (tests []result.Test, err error) {
	if err := r.useArchive(); err != nil {
		return nil, err
	}
	users, err := r.users(ctx)
	if err != nil {
		return nil, err
	}
	tested := 0
	for i, user := range users {
		if tested == mostDependents {
			names := lists.Map(users[i:], func(other archive.Source) string { return other.Name })
			const why = "the tests of only %d dependents are run, and not those of %s"
			return append(tests, skipped(result.Autopkgtest+":*/*", why, mostDependents, plaintext.Few(names))), nil
		}
		found, err := r.testUser(ctx, user)
		if err != nil {
			found = []result.Test{verdictOf(result.Autopkgtest+":"+user.Name+"/*", err)}
		}
		tests = append(tests, found...)
		if len(found) > 0 {
			tested++
		}
	}
	return tests, ctx.Err()
}

// users returns the sources of the suite's packages that depend on a package that the cell has a new version of.
func (r *run) users(ctx context.Context) (users []archive.Source, err error) {
	index, err := r.Workspace.Target.Index(ctx)
	if err != nil {
		return nil, err
	}
	sources, err := r.Workspace.Target.Sources(ctx)
	if err != nil {
		return nil, err
	}
	inSuite := func(name string) *archive.Package {
		versions := index.Lookup(name)
		if at := slices.IndexFunc(versions, origins()[0].has); at >= 0 {
			return versions[at]
		}
		return nil
	}
	versions := map[string]string{}
	for _, d := range r.debs {
		old := inSuite(d.Name)
		if old == nil {
			continue
		}
		for _, name := range index.UsersOf(old) {
			// One that the local repository replaces has had its tests when it was built.
			if user := inSuite(name); user != nil && user == index.Lookup(name)[0] && user.Source != old.Source {
				versions[user.Source] = user.SourceVersion
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		known := sources.Lookup(name)
		if at := slices.IndexFunc(known, func(s archive.Source) bool { return s.Version == versions[name] }); at >= 0 {
			users = append(users, known[at])
		}
	}
	return users, nil
}

// testUser runs those of a source's tests that install the cell's packages. A failure counts only if it is new.
func (r *run) testUser(ctx context.Context, user archive.Source) (tests []result.Test, err error) {
	target := r.Workspace.Target
	path, err := target.FetchSource(ctx, user, false, r.Workspace.Progress)
	if err != nil {
		return nil, err
	}
	if source, err := dsc.Read(path); err != nil || source.Get("Testsuite") == "" {
		return nil, err
	}
	if _, err := target.FetchSource(ctx, user, true, r.Workspace.Progress); err != nil {
		return nil, err
	}
	suite, err := r.readSuite(ctx, path)
	if err != nil {
		return nil, err
	}
	suite.prefix = user.Name + "/"
	with, without := suiteRunner{run: r, suite: suite, offered: r.debs}, suiteRunner{run: r, suite: suite}
	defer with.leave()
	defer without.leave()
	for _, test := range suite.tests {
		if test.Verdict != "" {
			continue
		}
		if b, err := r.testBed(ctx, suite, test, r.debs); err == nil && b.exists() && len(b.Moves[0].Installs) == 0 {
			continue
		}
		verdict := with.test(ctx, test, nil)
		if verdict.Status == result.TestFailed && without.test(ctx, test, nil).Status == result.TestFailed {
			verdict.Status, verdict.Note = result.TestSkipped, "it fails with the suite's own packages too"
			verdict.Findings = finding.List{}
		}
		if r.GPU != nil {
			verdict = r.stamp(verdict)
		}
		tests = append(tests, verdict)
	}
	return tests, nil
}
