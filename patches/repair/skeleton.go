package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/sourcegraph/go-diff/diff"
)

// file is one file's part of a diff: its head, which survives damage well, and its hunks' unread text.
type file struct {
	*patches.File
	head  string
	hunks []*hunk
	path  string
	data  []byte   // the target before the change
	old   []string // data's lines
}

type hunk struct {
	diff.Hunk
	flat     bool   // text is one line, which also holds the heading
	text     string // all that stands before the next hunk or head
	readings []reading
	partial  bool // there are more readings than were kept
}

const (
	rangePattern = `@@ -\d+(?:,\d+)? \+\d+(?:,\d+)? @@`
	datePattern  = `(?:\d{4}-\d\d-\d\d |(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) \w{3} |\((?:revision|working|nonexistent|date))`
	namePattern  = `\S+(?:[ \t]+` + datePattern + `[^@]{0,40}?)?[ \t]*`
	gitKeywords  = `(?:new file|deleted file|old|new) mode \d|(?:dis)?similarity index \d|(?:rename|copy) (?:from|to) |` +
		`index \w+\.\.|Binary files |GIT binary`
)

var (
	flatDiff  = memo.Regexp(`\+\+\+ .*\s` + rangePattern + ` `)
	partStart = memo.Regexp(`(?:^|[ \t])(diff --git \S+ \S+ +(?:` + gitKeywords + `|--- )|` +
		`Index: \S+ +={20}|diff -\w+ (?:\S+ +){2,8}?--- |--- ` + namePattern + ` \+\+\+ |` + rangePattern + `)`)
	headKeyword = memo.Regexp(`[ \t]+(` + gitKeywords + `|--- |\+\+\+ |={20,})`)
	datedName   = memo.Regexp(`^((?:---|\+\+\+) \S+) +(` + datePattern + `.*)$`)
	signature   = memo.Regexp(` -- +(?:(?:cgit|libgit2) \S+|GitLab|\d+\.\d+\S*)(?: \([^)]*\))? *$`)
)

// Start returns where the first diff in text begins, even a damaged one, or -1.
func Start(text []byte) int {
	at, candidate := 0, -1
	for line := range strings.Lines(string(text)) {
		bare := strings.TrimLeft(line, " \t")
		switch {
		case isFlat(line):
			if found := partStart().FindStringSubmatchIndex(line); found != nil {
				return at + found[2]
			}
		case candidate >= 0 && (isRange(bare) || plaintext.HasAnyPrefix(bare, "diff --git ", "********")):
			return candidate
		case strings.HasPrefix(bare, "diff --git "):
			return at
		case candidate < 0 && opensHead(bare):
			candidate = at
		case !inHead(bare) && !opensHead(bare):
			candidate = -1
		}
		at += len(line)
	}
	return -1
}

func opensHead(line string) bool {
	return plaintext.HasAnyPrefix(line, "diff -", "Index: ", "--- ", "*** ") && !allBlank(line[3:])
}

func inHead(line string) bool {
	return plaintext.HasAnyPrefix(line, "+++ ", "====", "index ", "new file mode ", "deleted file mode ", "old mode ",
		"new mode ", "similarity index ", "dissimilarity index ", "rename from ", "rename to ", "copy from ",
		"copy to ", "RCS file: ", "retrieving revision ", "Binary files ", "GIT binary patch")
}

func isRange(line string) bool {
	_, ok := patches.ParseRange([]byte(line))
	return ok
}

// isFlat recognises a line that holds a file's names and a hunk.
func isFlat(line string) bool {
	return strings.Contains(line, " @@ ") && strings.Contains(line, " +++ ") &&
		flatDiff().MatchString(line[:min(len(line), maxSize)])
}

// unflatten breaks a joined line before each line of a head and each hunk. The hunks stay joined.
func unflatten(text string) []string {
	text = signature().ReplaceAllString(strings.TrimSuffix(text, "\n"), "")
	var lines []string
	starts := partStart().FindAllStringSubmatchIndex(text, -1)
	for i, start := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		part := text[start[2]:end]
		if !strings.HasPrefix(part, "@@") {
			part = headKeyword().ReplaceAllString(strings.TrimRight(part, blanks), "\n$1")
		}
		lines = slices.AppendSeq(lines, strings.Lines(part+"\n"))
	}
	return lines
}

// split cuts the text into heads and hunks without trusting the counts, and loads the files that they name.
func (j *job) split(strip int) error {
	var lines []string
	var flat []bool
	for line := range strings.Lines(j.text) {
		if joined := (len(lines) == 0 || opensHead(line) && line[0] != '-') && isFlat(line); joined {
			if err := j.checkSize(); err != nil {
				return err
			}
			j.evidence.note(Flattened)
			lines = append(lines, unflatten(line)...)
			flat = append(flat, slices.Repeat([]bool{true}, len(lines)-len(flat))...)
		} else {
			lines, flat = append(lines, line), append(flat, false)
		}
	}
	for at := 0; at < len(lines); {
		if length := headLength(lines[at:]); length > 0 {
			j.files = append(j.files, &file{head: j.mendHead(lines[at : at+length])})
			at += length
			continue
		}
		end := at + 1
		for end < len(lines) && !isRange(lines[end]) && headLength(lines[end:]) == 0 {
			end++
		}
		if isRange(lines[at]) && len(j.files) > 0 {
			f := j.files[len(j.files)-1]
			f.hunks = append(f.hunks, newHunk(lines[at:end], flat[at]))
		}
		at = end
	}
	return j.load(strip)
}

// headLength counts the lines of the head that lines starts with, if it does.
func headLength(lines []string) int {
	const longestHead = 12
	if !opensHead(lines[0]) {
		return 0
	}
	git := strings.HasPrefix(lines[0], "diff --git ")
	for n := 1; n < min(len(lines), longestHead); n++ {
		named := strings.HasPrefix(lines[n-1], "--- ")
		switch line := lines[n]; {
		case named && strings.HasPrefix(line, "+++ ") && n+1 < len(lines) && isRange(lines[n+1]):
			return n + 1
		case !named && (inHead(line) || strings.HasPrefix(line, "--- ") || !git && strings.HasPrefix(line, "diff -")):
			git = git || strings.HasPrefix(line, "diff --git ")
		case git:
			return n
		default:
			return 0
		}
	}
	if git {
		return min(len(lines), longestHead)
	}
	return 0
}

// mendHead gives a name back the tab before its date.
func (j *job) mendHead(lines []string) string {
	var head strings.Builder
	for _, line := range lines {
		line = strings.TrimSuffix(line, "\n")
		if parts := datedName().FindStringSubmatch(line); parts != nil {
			mended := parts[1] + "\t" + parts[2]
			if j.evidence.tabless {
				j.evidence.explain(mended, line)
			}
			line = mended
		}
		head.WriteString(line + "\n")
	}
	return head.String()
}

func newHunk(lines []string, flat bool) *hunk {
	ranges, _ := patches.ParseRange([]byte(lines[0]))
	if !flat {
		return &hunk{Hunk: ranges, text: strings.Join(lines[1:], "")}
	}
	_, text, _ := strings.Cut(strings.TrimSuffix(lines[0], "\n"), " @@")
	ranges.Section = ""
	return &hunk{Hunk: ranges, flat: true, text: strings.TrimPrefix(text, " ")}
}

func (f *file) print(out *strings.Builder, chosen []reading) {
	out.WriteString(f.head)
	for i, r := range chosen {
		h := f.hunks[i]
		fmt.Fprintf(out, "@@ -%s +%s @@%s\n", formatRange(h.OrigStartLine, h.OrigLines),
			formatRange(h.NewStartLine, h.NewLines), strings.TrimRight(" "+r.heading, "\n "))
		for _, l := range r.lines {
			out.WriteString(string(l.mark) + l.text)
			if !strings.HasSuffix(l.text, "\n") {
				out.WriteString("\n" + noNewline + "\n")
			}
		}
		if i == len(chosen)-1 && !allBlank(r.rest) {
			out.WriteString(strings.TrimSuffix(strings.TrimLeft(r.rest, " "), "\n") + "\n")
		}
	}
}

func formatRange(start, count int32) string {
	if count == 1 {
		return fmt.Sprint(start)
	}
	return fmt.Sprintf("%d,%d", start, count)
}
