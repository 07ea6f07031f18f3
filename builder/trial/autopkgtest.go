package trial

import (
	"context"
	_ "embed" // for the script
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
)

//go:embed prepare.sh
var prepareScript string

// allAutopkgtests names a verdict that is of no single test, as autopkgtest does.
const allAutopkgtests = result.Autopkgtest + ":*"

// commonOptions say that no test has a network, and that no other test follows one that breaks its system.
var commonOptions = []string{"--no-built-binaries", "--needs-internet=skip", "--ignore-restrictions=breaks-testbed"}

func (r *run) ownSuite(ctx context.Context) (*testSuite, error) {
	sources := r.filesEnding(".dsc")
	if len(sources) != 1 {
		return nil, errors.New("the result does not list one .dsc")
	}
	return r.readSuite(ctx, sources[0])
}

func (r *run) prepareAutopkgtests(ctx context.Context) error {
	suite, err := r.ownSuite(ctx)
	if err != nil {
		return err
	}
	for _, test := range suite.tests {
		if test.Verdict != "" {
			continue
		}
		if _, err := r.testBed(ctx, suite, test, r.debs); err != nil {
			return err
		}
	}
	return r.prepareContainer(ctx, suite)
}

func (r *run) testAutopkgtests(ctx context.Context) ([]result.Test, error) {
	if verdict, hopeless := r.checkDevice(); hopeless {
		return []result.Test{verdict}, nil
	}
	if len(r.filesEnding(".dsc")) == 0 {
		return r.onDevice([]result.Test{skipped(allAutopkgtests, "the cell has no source package")}), nil
	}
	suite, err := r.ownSuite(ctx)
	if err != nil {
		return nil, err
	}
	runner := suiteRunner{run: r, suite: suite, offered: r.debs}
	defer runner.leave()
	var tests []result.Test
	for _, test := range suite.tests {
		verdict := runner.test(ctx, test, nil)
		tests = append(tests, verdict)
		if env := r.forcePortable(); env != nil && verdict.Status == result.TestPassed && !verdict.Superficial {
			again := runner.test(ctx, test, env)
			again.PTX = true
			tests = append(tests, again)
		}
	}
	if len(tests) == 0 {
		tests = append(tests, skipped(allAutopkgtests, "the package has no tests"))
	}
	return r.onDevice(tests), nil
}

// testDepends adds to a test's dependencies the driver that runs OpenCL without a GPU.
func (r *run) testDepends(ctx context.Context, depends relation.List) (relation.List, error) {
	// The cell's packages are meant, and none that only provides their names.
	depends = depends.Map(func(wanted relation.Relation) (relation.Relation, bool) {
		if own := r.debs.named(wanted.Name); own != nil && wanted.Op == "" {
			wanted.Op, wanted.Version = "=", own.Version
		}
		return wanted, true
	})
	onCPU := r.built.Toolchain.Toolkit.Descriptor().Access.OnCPU
	index, err := r.Workspace.Target.Index(ctx)
	if err != nil || onCPU == "" || len(index.Lookup(onCPU)) == 0 {
		return depends, err
	}
	return slices.Concat(relation.Names(onCPU), depends), nil
}

// testBed has a test's dependencies. Tests with the same ones share it.
func (r *run) testBed(ctx context.Context, suite *testSuite, test declared, offered debs) (*bed, error) {
	depends, err := suite.depends(test, r.built.Architecture)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%s with %d of ours", depends, len(offered))
	return r.bed(ctx, name, func() (b *bed, err error) {
		if len(offered) > 0 {
			depends, err = r.testDepends(ctx, depends)
			if err != nil {
				return nil, err
			}
		}
		// autopkgtest installs dpkg-dev in its other testbeds to unpack the source, and tests have come to rely on it.
		given := relation.Names("dpkg-dev")
		b, err = r.solveBed(ctx, nil, want{"installing the test's dependencies", slices.Concat(depends, given), offered})
		if err == nil && b.spec.Toolkit == nil {
			b.spec.Toolkit = given // one layer then serves every package
		}
		return b, err
	})
}

// suiteRunner runs a suite's tests in turn. As with autopkgtest's other backends, a test follows the last one in the
// same system if it needs the same packages, and that one left it fit for use.
type suiteRunner struct {
	*run
	suite   *testSuite
	offered debs

	current *session
	user    string
}

func (s *suiteRunner) leave() {
	if s.current != nil {
		s.current.close()
		s.current = nil
	}
}

// test runs one test, with more settings in its environment.
func (s *suiteRunner) test(ctx context.Context, test declared, env []string) result.Test {
	began, name := time.Now(), result.Autopkgtest+":"+s.suite.prefix+test.Name
	if test.Verdict != "" {
		return readVerdict(name, test.Verdict, "")
	}
	s.Workspace.Progress.Stepf("testing %s", s.suite.prefix+test.Name)
	if test.has("needs-sudo") {
		s.leave()
	}
	verdict := result.Test{}
	err := s.arrive(ctx, test)
	if problems := finding.From(err); problems != nil && test.has("skip-not-installable") {
		s.Logf("%v", problems)
		verdict, err = skipped(name, "its dependencies cannot be installed: %s", problems[0].Message), nil
		s.leave()
	} else if err == nil {
		verdict, err = s.autopkgtest(name, test, env)
	}
	if err != nil {
		verdict = verdictOf(name, err)
	}
	if s.current != nil {
		s.current.offerShell(name, treeInside, verdict.Findings)
	}
	if !verdict.OK() || test.has("breaks-testbed") || test.has("needs-sudo") {
		s.leave()
	}
	verdict.Seconds = secondsSince(began)
	return verdict
}

// arrive sees that the current session is in a system with the test's dependencies.
func (s *suiteRunner) arrive(ctx context.Context, test declared) error {
	b, err := s.testBed(ctx, s.suite, test, s.offered)
	if s.current != nil && err == nil && s.current.bed.Name == b.Name {
		return nil
	}
	s.leave()
	if err != nil {
		return err
	}
	if !b.exists() {
		return b.Problems
	}
	options, err := s.deviceOptions()
	if err != nil {
		return err
	}
	for _, root := range []string{"", jail.GuestDir} { // the guest's is for a shell
		options.Binds = append(options.Binds, jail.Bind{From: s.suite.dir, To: root + filesInside})
	}
	entered, err := s.enter(ctx, b, &s.suite.runner, options)
	if err != nil {
		return err
	}
	s.current = entered
	if err := entered.apply(b.Moves[0]); err != nil {
		return err
	}
	mode := "plain"
	if test.has("needs-sudo") {
		mode = "sudo"
	}
	args := append([]string{"sh", "-c", prepareScript, "prepare", jail.UserName, mode}, s.computeNodes()...)
	output, err := entered.ask(args...)
	output = strings.TrimSpace(output)
	s.user = output[strings.LastIndexByte(output, '\n')+1:]
	return err
}

// autopkgtest runs the program of that name, and reads its verdict.
func (s *suiteRunner) autopkgtest(name string, test declared, env []string) (result.Test, error) {
	const summaryFile, erroneousPackage = "/tmp/summary", 12
	source, limit := treeInside+"/", 2*s.Timeout+time.Minute // autopkgtest keeps the time of the test itself
	if test.has("build-needed") {
		source, limit = s.suite.dscInside(), limit+DefaultTimeout
	}
	args := slices.Concat([]string{"autopkgtest"}, commonOptions, []string{
		"--test-name=" + test.Name, "--user=" + s.user, "--summary=" + summaryFile,
		fmt.Sprintf("--timeout-test=%.0f", math.Ceil(s.Timeout.Seconds())),
	})
	for _, setting := range slices.Concat(s.deviceSettings(), env) {
		args = append(args, "--env="+setting)
	}
	args = append(args, source, "--", "chroot", jail.GuestDir)
	inRunner := func(args ...string) jail.Command { return jail.Command{Args: args, Env: environment(), Root: true} }
	output, err := s.current.execute(limit, s.Log, inRunner(args...))
	exit, failed := errors.AsType[jail.ExitStatus](err)
	if errors.Is(err, errTimeout) {
		return result.Test{}, s.current.timedOut("the test "+test.Name, printedBy(output))
	} else if err != nil && !failed {
		return result.Test{}, err
	}
	summary, _ := s.current.execute(time.Minute, io.Discard, inRunner("cat", summaryFile))
	verdict := worstVerdict(summary, test.Name)
	switch {
	case verdict == "FAIL timed out":
		return result.Test{}, s.current.timedOut("the test "+test.Name, printedBy(output))
	case verdict != "" && verdict != "FAIL badpkg":
		return readVerdict(name, verdict, printedBy(output)), nil
	case failed && exit.ExitCode()&erroneousPackage == erroneousPackage:
		return result.Test{}, finding.Errorf("test-broken", "autopkgtest cannot run %s:\n%s", test.Name, lastLines(summary))
	}
	return result.Test{}, fmt.Errorf("autopkgtest gave no verdict on %s:\n%s", test.Name, lastLines(output))
}

// worstVerdict finds a test's verdicts in a summary, whose lines are a name, spaces and a verdict.
func worstVerdict(summary, name string) string {
	for _, word := range []string{"FAIL", "FLAKY", "PASS", "SKIP"} {
		for line := range strings.Lines(summary) {
			verdict, found := strings.CutPrefix(line, name+" ")
			verdict = strings.TrimSpace(verdict)
			if found && strings.HasPrefix(verdict, word) {
				return verdict
			}
		}
	}
	return ""
}

// printedBy is what the test itself printed, between autopkgtest's marks.
func printedBy(output string) string {
	_, printed, _ := strings.Cut(output, ": [-----------------------\n")
	printed, _, _ = strings.Cut(printed, "autopkgtest [")
	return printed
}

// readVerdict translates autopkgtest's words. As there, the failure of a flaky test counts neither way.
func readVerdict(name, verdict, printed string) result.Test {
	word, reason, _ := strings.Cut(verdict, " ")
	message := strings.TrimSpace(fmt.Sprintf("%s failed: %s\n%s", name, reason, lastLines(printed)))
	switch word {
	case "PASS":
		if reason != "" {
			return result.Test{Name: name, Status: result.TestPassed, Superficial: true, Note: "superficial"}
		}
		return result.Test{Name: name, Status: result.TestPassed}
	case "SKIP":
		if last := lastLines(printed); last != "" {
			reason = "it skipped itself: " + last[strings.LastIndexByte(last, '\n')+1:]
		}
		return skipped(name, "%s", reason)
	case "FLAKY":
		test := skipped(name, "it failed, but is marked as flaky")
		test.Findings = finding.List{finding.Warnf("flaky-test-failed", "%s", message)}
		return test
	}
	return judged(name, "", finding.List{finding.Errorf("test-failed", "%s", message)})
}

// usesGPU reports whether the cell was built with a toolkit.
func (t *trial) usesGPU() bool {
	return slices.Contains(gpu.Descriptors(), t.built.Toolchain.Toolkit.Descriptor()) || len(t.built.DeviceCode) > 0
}
