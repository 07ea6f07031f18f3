package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/testrepo"
	"mvdan.cc/sh/v3/syntax"
)

const repoRoot = "../.."

// TestDocs checks the README and each page of the manual.
//
// A block marked "console" holds "$ command" lines, each followed by what it prints, in which "..." stands for any
// lines, or for any text within a line. A page's blocks run in one shell, in a copy of examples/saxpy, with a mirror
// that has only a base system and debhelper. In a block marked "sh", gpudeb's commands and options must exist.
func TestDocs(t *testing.T) {
	pages, _ := filepath.Glob(repoRoot + "/docs/*.md")
	readme, _ := filepath.Glob(repoRoot + "/README.md")
	for _, page := range append(pages, readme...) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			must(t, err)
			checkLinks(t, page, string(text))
			var steps []docStep
			for _, block := range fencedBlocks(string(text)) {
				switch block.language {
				case "console":
					steps = append(steps, block.steps(t)...)
				case "sh":
					checkCommandLines(t, fmt.Sprintf("line %d", block.line), strings.Join(block.lines, "\n"))
				}
			}
			if len(steps) > 0 {
				runSteps(t, steps)
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkLinks(t *testing.T, page, text string) {
	for _, link := range regexp.MustCompile(`\]\(([^):#\s]+)[#)]`).FindAllStringSubmatch(text, -1) {
		if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
			t.Errorf("the link to %s leads nowhere", link[1])
		}
	}
}

type fencedBlock struct {
	language string
	line     int // of the opening fence
	lines    []string
}

func fencedBlocks(page string) []fencedBlock {
	var blocks []fencedBlock
	inside, indent := false, ""
	for i, line := range strings.Split(page, "\n") {
		before, language, fence := strings.Cut(line, "```")
		switch {
		case fence && strings.TrimSpace(before) == "":
			if inside = !inside; inside {
				blocks, indent = append(blocks, fencedBlock{language: language, line: i + 1}), before
			}
		case inside:
			last := &blocks[len(blocks)-1]
			last.lines = append(last.lines, strings.TrimPrefix(line, indent))
		}
	}
	return blocks
}

type docStep struct {
	line    int
	command string
	want    []string
}

// steps splits a console block. A command goes on, with or without a "> " prompt, for as long as the shell would wait.
func (b fencedBlock) steps(t *testing.T) []docStep {
	var steps []docStep
	for i, line := range b.lines {
		command, prompted := strings.CutPrefix(line, "$ ")
		switch last := len(steps) - 1; {
		case last >= 0 && unfinished(steps[last].command):
			steps[last].command += "\n" + strings.TrimPrefix(line, "> ")
		case prompted:
			steps = append(steps, docStep{line: b.line + 1 + i, command: command})
		case last >= 0:
			steps[last].want = append(steps[last].want, line)
		default:
			t.Fatalf("line %d: a console block starts with \"$ command\"", b.line)
		}
	}
	return steps
}

// unfinished reports whether the next line would still belong to the command, as in a here-document.
func unfinished(command string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(command+"\nnext\n"), "")
	return syntax.IsIncomplete(err) || err == nil && int(file.Stmts[len(file.Stmts)-1].Pos().Line()) <= 1+strings.Count(command, "\n")
}

func runSteps(t *testing.T, steps []docStep) {
	var script strings.Builder
	for _, step := range steps {
		// The subshell hands the status on to a following "echo $?".
		fmt.Fprintf(&script, "%s\nstep_status=$?; printf '\\0%%d\\0' $step_status; (exit $step_status)\n", step.command)
	}
	tree, env := exampleTree(t)
	shell := exec.CommandContext(t.Context(), "bash", "-c", script.String())
	shell.Dir, shell.Env = tree, env
	output, _ := shell.CombinedOutput()
	parts := strings.Split(string(output), "\x00")
	for i, step := range steps {
		if 2*i+1 >= len(parts) {
			t.Fatalf("line %d: the shell ended at $ %s\n%s", step.line, step.command, parts[len(parts)-1])
		}
		got, status, want := parts[2*i], parts[2*i+1], strings.Join(step.want, "\n")
		if !outputMatches(want, got) {
			t.Errorf("line %d: $ %s\n--- the page says\n%s\n--- it printed\n%s", step.line, step.command, want, got)
		}
		shown := strings.Trim(want, ".\n") != "" || i+1 < len(steps) && strings.Contains(steps[i+1].command, "$?")
		if status != "0" && !shown {
			t.Fatalf("line %d: $ %s\nexits with %s, and the page does not show that it fails\n%s", step.line, step.command, status, got)
		}
	}
}

// outputMatches ignores blanks at the ends of lines, which editors strip, and at the end of the whole.
func outputMatches(want, got string) bool {
	lines := func(text string) string {
		return regexp.MustCompile(`(?m)[ \t]+$`).ReplaceAllString(strings.TrimRight(text, "\n")+"\n", "")
	}
	var pattern strings.Builder
	for line := range strings.Lines(lines(want)) {
		if strings.TrimSpace(line) == "..." {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, `.*`))
		}
	}
	return regexp.MustCompile(`\A` + pattern.String() + `\z`).MatchString(lines(got))
}

func TestOutputMatches(t *testing.T) {
	for _, c := range []struct {
		want, got string
		matches   bool
	}{
		{"", "", true},
		{"", "a\n", false},
		{"a\n...\nd", "a\nb\nc\nd\n", true},
		{"a\n...", "a\n", true},
		{"a ... d", "a b c d  \n", true},
		{"a ... d", "a b\nc d\n", false},
		{"a.c", "abc\n", false},
		{"a", "a\nb\n", false},
	} {
		if outputMatches(c.want, c.got) != c.matches {
			t.Errorf("outputMatches(%q, %q) is not %v", c.want, c.got, c.matches)
		}
	}
}

// exampleTree copies examples/saxpy, packs its orig tarball beside it, and returns it with an offline environment.
func exampleTree(t *testing.T) (tree string, env []string) {
	dir := t.TempDir()
	tree, home, mirror := filepath.Join(dir, "saxpy"), filepath.Join(dir, ".home"), filepath.Join(dir, ".mirror")
	must(t, os.CopyFS(tree, os.DirFS(repoRoot+"/examples/saxpy")))
	must(t, os.Mkdir(home, 0o755))
	must(t, exec.Command("tar", "-C", dir, "--exclude=saxpy/debian", "-czf", dir+"/saxpy_1.0.orig.tar.gz", "saxpy").Run())
	host, err := archive.HostSuite()
	must(t, err)
	for _, suite := range []string{"bookworm", "trixie", "sid", host.Codename} {
		must(t, testrepo.Write(mirror, suite, testrepo.Base, "Package: debhelper\nVersion: 13.11\nProvides: debhelper-compat (= 13)\n"))
	}
	aptConfig, err := testrepo.AptConfig(mirror)
	must(t, err)
	env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + cmp.Or(os.Getenv("TMPDIR"), "/tmp"), "LC_ALL=C.UTF-8", "TZ=UTC", "APT_CONFIG=" + aptConfig}
	for _, name := range []string{"DEBFULLNAME", "GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"} {
		env = append(env, name+"=Test Maintainer")
	}
	for _, name := range []string{"DEBEMAIL", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"} {
		env = append(env, name+"=test@example.org")
	}
	return tree, env
}
