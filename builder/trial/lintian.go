package trial

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// filesInside is where a tool sees the files that it examines.
const filesInside = "/run/gpudeb/files"

func (r *run) lintianSystem(ctx context.Context) (layers.System, error) {
	return r.toolBed(ctx, "lintian", "lintian")
}

func (r *run) prepareLintian(ctx context.Context) error {
	_, err := r.lintianSystem(ctx)
	return err
}

// testLintian runs the suite's own lintian. Its errors fail the test, and its warnings are passed on.
func (r *run) testLintian(ctx context.Context) ([]result.Test, error) {
	system, err := r.lintianSystem(ctx)
	if err != nil {
		return nil, err
	}
	s, _, err := r.enterWithFiles(ctx, system, r.filesEnding(""))
	if err != nil {
		return nil, err
	}
	defer s.close()
	args := []string{"lintian", "--no-cfg", "--fail-on=error", "--"}
	for _, changes := range r.filesEnding(".changes") {
		args = append(args, path.Join(filesInside, filepath.Base(changes)))
	}
	const foundErrors = 2
	output, err := s.execute(r.Timeout, r.Log, asUser(args...))
	if exit, failed := errors.AsType[jail.ExitStatus](err); errors.Is(err, errTimeout) {
		return nil, s.timedOut("lintian", "")
	} else if err != nil && (!failed || exit.ExitCode() != foundErrors) {
		return nil, fmt.Errorf("lintian failed: %w\n%s", err, lastLines(output))
	}
	findings := readLintian(output)
	if err != nil && !findings.HasErrors() {
		return nil, fmt.Errorf("lintian failed: %w\n%s", err, lastLines(output))
	}
	return []result.Test{judged(result.Lintian, "no errors", findings)}, nil
}

// readLintian makes a finding of each tag of each package, from lines such as "E: foo source: TAG details".
func readLintian(output string) (findings finding.List) {
	var order []string
	details := map[string][]string{}
	for line := range strings.Lines(output) {
		parts := strings.SplitN(strings.TrimSpace(line), ": ", 3)
		if len(parts) < 3 || parts[0] != "E" && parts[0] != "W" {
			continue
		}
		tag, detail, _ := strings.Cut(parts[2], " ")
		key := parts[0] + parts[1] + ": " + tag
		order = lists.AppendNew(order, key)
		details[key] = append(details[key], detail)
	}
	for _, key := range order {
		f := finding.Warnf("lintian", "%s", strings.TrimSpace(key[1:]+" "+details[key][0]))
		if more := len(details[key]) - 1; more > 0 {
			f.Message += fmt.Sprintf(", and %d more", more)
		}
		if key[0] == 'E' {
			f.Severity = finding.Error
		}
		findings = append(findings, f)
	}
	return findings
}

// enterWithFiles starts a jail without root, whose user has copies of some files in the returned directory.
func (r *run) enterWithFiles(ctx context.Context, system layers.System, paths []string) (*session, string, error) {
	dir, err := r.NewDir("files")
	if err != nil {
		return nil, "", err
	}
	for _, file := range paths {
		if err := files.Copy(file, filepath.Join(dir, filepath.Base(file)), 0o644); err != nil {
			return nil, "", err
		}
	}
	s := &session{run: r}
	return s, dir, s.start(ctx, system, jail.Options{Binds: []jail.Bind{{From: dir, To: filesInside, Writable: true}}})
}

func asUser(args ...string) jail.Command {
	return jail.Command{Args: args, Dir: filesInside, Env: []string{"PATH=" + layers.Path, "HOME=/tmp", "LC_ALL=C.UTF-8"}}
}
