package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
	"github.com/gpudeb/gpudeb/control/relation"
)

func TestEveryCommandIsInAGroupOfTheHelp(t *testing.T) {
	for _, command := range rootCommand().VisibleCommands() {
		if command.Category == "" {
			t.Errorf("%s is in no group", command.Name)
		}
	}
}

func TestTheOverviewFitsOneScreen(t *testing.T) {
	lines := strings.Split(manual.Overview(rootCommand()), "\n") // the last is for the shell's prompt
	if len(lines) > 24 || slices.ContainsFunc(lines, func(line string) bool { return len(line) > 80 }) {
		t.Errorf("more than 24 lines of 80 columns:\n%s", strings.Join(lines, "\n"))
	}
}

func TestEveryCommandsHelpHasAValidExample(t *testing.T) {
	for _, command := range manual.All(rootCommand()) {
		name, example := command.HelpName, manual.Example(command)
		calls := checkCommandLines(t, "the example of "+name, strings.Join(example, "\n"))
		if !slices.ContainsFunc(calls, func(call string) bool { return strings.HasPrefix("gpudeb "+call+" ", name+" ") }) {
			t.Errorf("the example of %s does not run it: %q", name, example)
		}
		help, err := exec.Command("gpudeb", append(strings.Fields(name)[1:], "--help")...).Output()
		if err != nil || !strings.HasPrefix(string(help), "Usage: "+name) || !strings.Contains(string(help), example[0]) {
			t.Errorf("%s --help lacks its usage or its example (%v):\n%s", name, err, help)
		}
	}
}

func TestEveryFlagNamesItsValue(t *testing.T) {
	for _, command := range manual.All(rootCommand()) {
		for _, flag := range command.VisibleFlags() {
			if meaning := manual.Meaning(flag); meaning == "" || !strings.Contains(meaning, manual.ValueName(flag)) {
				t.Errorf("%s %s: the usage should have the value's name in backquotes", command.HelpName, flag.Names())
			}
		}
	}
}

func TestReferenceAgreesWithTheHelp(t *testing.T) {
	stored, err := os.ReadFile(repoRoot + "/docs/reference.md")
	if err != nil || string(stored) != manual.Reference(rootCommand()) {
		t.Error("docs/reference.md is out of date; run: make reference")
	}
}

func TestManPagesAreValidRoff(t *testing.T) {
	needTool(t, "groff", "apt install groff-base")
	dir := t.TempDir()
	must(t, writeManPages(rootCommand(), dir))
	pages, _ := filepath.Glob(dir + "/*.1")
	groff := exec.Command("groff", append([]string{"-man", "-Tutf8", "-P-cbou", "-ww", "-rLL=200n"}, pages...)...)
	var warnings strings.Builder
	groff.Stderr = &warnings
	text, err := groff.Output()
	if err != nil || warnings.Len() > 0 {
		t.Errorf("groff: %v\n%s", err, &warnings)
	}
	for _, page := range manual.All(rootCommand()) {
		if !strings.Contains(string(text), manual.Example(page)[0]) {
			t.Errorf("the example of %s cannot be copied from its man page", page.HelpName)
		}
	}
}

// needTool skips a test, with a notice, if a program that it needs is missing.
func needTool(t *testing.T, name, remedy string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Skipf("NOT TESTED: %s is missing; to get it: %s", name, remedy)
	}
}

func TestVersionsRiseForDpkg(t *testing.T) {
	next := nextRelease[1:]
	previous := "0"
	for _, c := range [][2]string{
		{"(devel)", next + "~devel"},
		{"v0.0.0-20270102085700-0123456789ab", next + "~git20270102.085700.0123456789ab"},
		{"v0.0.0-20270102085700-0123456789ab+dirty", next + "~git20270102.085700.0123456789ab+modified"},
		{nextRelease + "-rc.1", next + "~rc.1"},
		{nextRelease, next},
		{nextRelease + "+dirty", next + "+modified"},
		{"v99.0.1-0.20280101000000-0123456789ab", "99.0.1~git20280101.000000.0123456789ab"},
	} {
		got := debianVersion(c[0])
		if got != c[1] || relation.CompareVersions(previous, got) >= 0 {
			t.Errorf("%s gives %s; want %s, above %s", c[0], got, c[1], previous)
		}
		previous = got
	}
}
