// Package buildlog finds out from its log why a package failed to build.
package buildlog

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/acarl005/stripansi"
)

const (
	linesBefore = 3
	linesAfter  = 6
	maxLine     = 400 // longer lines, mostly compiler commands, are cut
)

// Diagnosis is the part of a log that explains a failure.
type Diagnosis struct {
	// Line is the number of the line that best names the failure, and Text is that line. Line is 0 for an empty log.
	Line int
	Text string
	// Excerpt is that line with those around it.
	Excerpt []string
	// Cause is set if the failure is one of the usual ones of GPU builds.
	Cause *Cause
}

// evidence ranks how well a line names a failure.
type evidence int

const (
	none    evidence = iota
	gaveUp           // make or debhelper reports that a command failed
	problem          // a compiler, linker, script or test reports an error
)

type patterns struct{ problem, gaveUp, step *regexp.Regexp }

var compiled = sync.OnceValue(func() patterns {
	return patterns{
		problem: regexp.MustCompile(`(?i:\berror( #\S+)? ?:)|^\S+ (fatal|error) +:|^CMake Error|undefined reference to|ld: cannot find|` +
			`: (command )?not found$|No rule to make target|^make.*: No such file or directory$|^FAIL(ED)?\b|^\w+Error: |^E: |No space left on device`),
		gaveUp: regexp.MustCompile(`^g?make(\[\d+\])?: \*\*\* |^(dh|dh_\w+|dpkg-\w+): error: |^ninja: build stopped`),
		step:   regexp.MustCompile(`^ {1,3}(dh_\w+|debian/rules \w)`),
	}
})

// Diagnose reads a failed build's log in one pass and in constant memory. It picks the first error of the step
// that failed: errors that an earlier step survived, such as those of configure's probes, do not count.
func Diagnose(log io.Reader) (Diagnosis, error) {
	var (
		best   Diagnosis
		rank   evidence
		failed bool
		recent []string
		wanted int // how many more lines the excerpt takes
	)
	err := eachLine(log, func(number int, line string) {
		recent = append(recent[max(0, len(recent)-linesBefore-linesAfter):], line)
		if wanted > 0 {
			best.Excerpt, wanted = append(best.Excerpt, line), wanted-1
		}
		if !failed && compiled().step.MatchString(line) {
			best, rank, wanted = Diagnosis{}, none, 0
		}
		found := classify(line)
		failed = failed || found == gaveUp && !strings.HasSuffix(line, "(ignored)")
		switch {
		case found > rank && found == problem:
			best.Excerpt, wanted = slices.Clone(recent[max(0, len(recent)-linesBefore-1):]), linesAfter
			best.Line, best.Text, rank = number, line, found
		case found > rank || rank == none:
			best.Line, best.Text, best.Excerpt, rank = number, line, recent, found
		}
		if best.Cause == nil {
			best.Cause = recognise(line)
		}
	})
	return best, err
}

func classify(line string) evidence {
	lower := strings.ToLower(line)
	// Most lines hold none of these words, and testing for them costs far less than the patterns.
	if !slices.ContainsFunc([]string{"error", "fatal", "no", "undefined", "fail", "e: ", "***", "ninja"},
		func(word string) bool { return strings.Contains(lower, word) }) {
		return none
	}
	switch {
	case strings.Contains(line, "No rule to make target"):
		return problem
	case compiled().gaveUp.MatchString(line):
		return gaveUp
	case compiled().problem.MatchString(line):
		return problem
	}
	return none
}

// eachLine yields the lines that are not blank, cut to maxLine and without colours or control characters.
func eachLine(log io.Reader, yield func(number int, line string)) error {
	reader := bufio.NewReader(log)
	for number := 1; ; number++ {
		start, more, err := reader.ReadLine()
		line := printable(start)
		for more && err == nil {
			_, more, err = reader.ReadLine()
		}
		if line != "" {
			yield(number, line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func printable(raw []byte) string {
	line := string(raw)
	if strings.Contains(line, "\x1b") {
		line = stripansi.Strip(line)
	}
	if len(line) > maxLine {
		line = line[:maxLine] + " ..."
	}
	return strings.TrimRight(strings.Map(func(r rune) rune {
		if r < ' ' && r != '\t' {
			return -1
		}
		return r
	}, line), " \t")
}
