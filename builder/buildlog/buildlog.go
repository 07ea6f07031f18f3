// Package buildlog finds out from its log why a package failed to build.
package buildlog

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/terminal"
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

var (
	problemLine = memo.Regexp(`(?i:\berror( #\S+)? ?:)|^\S+ (fatal|error) +:|^CMake Error|^FAIL(ED)?\b|` +
		`^\w+Error: |^E: |undefined reference to|ld: cannot find|: (command )?not found$|` +
		`^make.*: No such file or directory$|No space left on device`)
	gaveUpLine = memo.Regexp(`^g?make(\[\d+\])?: \*\*\* |^(dh|dh_\w+|dpkg-\w+): error: |^ninja: build stopped`)
	stepLine   = memo.Regexp(`^ {1,3}(dh_\w+|debian/rules \w)`)
)

// Diagnose reads a failed build's log in one pass and in constant memory. It picks the first error of the step
// that failed: errors that an earlier step survived, such as those of configure's probes, do not count.
func Diagnose(ctx context.Context, log io.Reader) (Diagnosis, error) {
	var (
		best   Diagnosis
		rank   evidence
		failed bool
		recent []string
		wanted int // how many more lines the excerpt takes
	)
	err := eachLine(ctx, log, func(number int, line string) {
		recent = append(recent[max(0, len(recent)-linesBefore-linesAfter):], line)
		if wanted > 0 {
			best.Excerpt, wanted = append(best.Excerpt, line), wanted-1
		}
		if !failed && stepLine().MatchString(line) {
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

// hints holds, in lower case, a part of whatever the pattern for a problem matches. They cost far less than that does,
// and a compiler's command line, with its -Werror= and -fno-, has none of them.
var hints = []string{
	"error:", "error :", "error #", "error  ", " fatal ", "cmake error", "undefined reference", "cannot find",
	"not found", "no such file", "no space",
}

func classify(line string) evidence {
	lower := strings.ToLower(line)
	hinted := strings.HasPrefix(line, "FAIL") || strings.HasPrefix(line, "E: ") ||
		slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) })
	switch {
	case strings.Contains(line, "No rule to make target"):
		return problem
	case gaveUpLine().MatchString(line):
		return gaveUp
	case hinted && problemLine().MatchString(line):
		return problem
	}
	return none
}

// eachLine yields the lines that are not blank, cut to maxLine and without colours or control characters.
func eachLine(ctx context.Context, log io.Reader, yield func(number int, line string)) error {
	reader := bufio.NewReader(log)
	for number := 1; ctx.Err() == nil; number++ {
		start, more, err := reader.ReadLine()
		line := printable(start)
		for more && err == nil && ctx.Err() == nil {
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
	return ctx.Err()
}

func printable(raw []byte) string {
	line := terminal.Strip(string(raw))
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
