package repair

import (
	"iter"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/plaintext"
)

const noNewline = `\ No newline at end of file`

// line is a line of a hunk. Its text ends in a newline unless its file does not. An added line's text is as it was
// received; any other's is the tree's.
type line struct {
	mark     byte
	text     string
	received string
}

// reading is one way to take a hunk's text as lines that agree with its counts and with the tree.
type reading struct {
	start, end int // the lines of the old file that it replaces
	heading    string
	lines      []line
	rest       string // the text after the hunk
}

func (r reading) endsInSignature() bool {
	last := len(r.lines) - 1
	return last >= 0 && r.lines[last].mark == '+' && strings.Contains(r.lines[last].text, " -- ")
}

// direction gives the mark of the lines that only the tree's side has, and of those that only the other side has.
type direction struct{ inTree, fresh byte }

var forward, backward = direction{'-', '+'}, direction{'+', '-'}

// layout is how a hunk's lines are parted in its text.
type layout int

const (
	byNewline layout = iota
	bySpace          // each newline became a space, and nothing else changed
	byWords          // only the words are left
)

// reader searches, depth first, for every reading of a hunk at one place in a file.
type reader struct {
	direction
	layout
	text       string
	old        []string // the file from that place on
	oldCount   int
	newCount   int
	blanksGone bool // blank lines may have been dropped
	marksAfter []int32
	budget     *budget
	path       []line
	dead       map[[3]int]bool
	found      func(lines []line, rest string) (more bool)
	stopped    bool
}

// walk continues from a position in the text, with so many lines of each side read. It reports whether it got through.
func (r *reader) walk(at, olds, news int) bool {
	state := [3]int{at, olds, news}
	r.budget.steps--
	if r.budget.steps < 0 || r.stopped || r.dead[state] {
		return false
	}
	if olds == r.oldCount && news == r.newCount {
		ends := r.endsAt(at)
		r.stopped = ends && !r.found(slices.Clone(r.path), r.text[at:])
		return ends
	}
	through := false
	step := func(l line, next, olds, news int) {
		if after, marked := r.skipMarker(next); marked {
			l.text, next = strings.TrimSuffix(l.text, "\n"), after
		}
		r.path = append(r.path, l)
		through = r.walk(next, olds, news) || through
		r.path = r.path[:len(r.path)-1]
	}
	if olds < r.oldCount {
		if next, ok := r.match(at, ' ', r.old[olds]); ok && news < r.newCount {
			step(line{' ', r.old[olds], r.text[at:next]}, next, olds+1, news+1)
		}
		if next, ok := r.match(at, r.inTree, r.old[olds]); ok {
			step(line{r.inTree, r.old[olds], r.text[at:next]}, next, olds+1, news)
		}
	}
	if news < r.newCount {
		for text, next := range r.freshLines(at, r.newCount-news-(r.oldCount-olds)-1) {
			step(line{r.fresh, text + "\n", r.text[at:next]}, next, olds, news+1)
		}
	}
	if !through && len(r.path) > 0 {
		r.dead[state] = true
	}
	return through
}

// endsAt reports whether what remains can stand after a hunk. More changed lines mean that the counts are wrong.
func (r *reader) endsAt(at int) bool {
	next, _, _ := strings.Cut(r.text[at:], "\n")
	if r.layout != byNewline && !allBlank(next) { // only a line that the tree has shows where joined text ends
		if len(r.path) == 0 || r.path[len(r.path)-1].mark != ' ' || allBlank(r.path[len(r.path)-1].text) {
			return false
		}
		next, _, _ = strings.Cut(strings.TrimLeft(next, blanks), " ")
	}
	return !plaintext.HasAnyPrefix(next, "+", "-") || strings.Trim(next, "- \r") == "" && strings.HasPrefix(next, "--")
}

func (r *reader) skipMarker(at int) (int, bool) {
	rest := r.text[at:]
	if r.layout == byNewline && strings.HasPrefix(rest, `\ `) {
		return r.lineEnd(at) + 1, true
	}
	if r.layout == byWords {
		rest = strings.TrimLeft(rest, blanks)
	}
	if rest, marked := strings.CutPrefix(rest, noNewline); marked {
		return len(r.text) - len(strings.TrimPrefix(rest, " ")), true
	}
	return at, false
}

// lineEnd finds the newline that ends the line at a position. Text that is parted by newlines ends in one.
func (r *reader) lineEnd(at int) int { return at + strings.IndexByte(r.text[at:], '\n') }

// match reads the tree's line, under a mark, from the text, and returns where the next line starts.
func (r *reader) match(at int, mark byte, want string) (int, bool) {
	if mark == ' ' && allBlank(want) &&
		(allBlank(r.text[at:]) && r.layout != byNewline || at == len(r.text) || r.blanksGone) {
		return at, true
	}
	if r.layout == bySpace {
		want = strings.TrimSuffix(want, "\n")
		rest, marked := strings.CutPrefix(r.text[at:], string(mark))
		rest, same := strings.CutPrefix(rest, want)
		return min(len(r.text)-len(rest)+1, len(r.text)), marked && same && (rest == "" || rest[0] == ' ')
	}
	if r.layout == byWords {
		at = r.skipBlanks(at, true)
	}
	if at == len(r.text) || mark != ' ' && r.text[at] != mark {
		return 0, false
	}
	if mark != ' ' {
		at++
	}
	at, ok := r.matchWords(at, want)
	if !ok || r.layout == byWords {
		return at, ok && (at == len(r.text) || isBlank(r.text[at]))
	}
	end := r.lineEnd(at)
	return end + 1, allBlank(r.text[at:end])
}

// matchWords reads want's words whatever the white space between them. Only after the first may a line wrap.
func (r *reader) matchWords(at int, want string) (int, bool) {
	first := true
	for word := range strings.FieldsFuncSeq(want, func(c rune) bool { return strings.ContainsRune(blanks, c) }) {
		from := r.skipBlanks(at, !first)
		if !first && from == at || !strings.HasPrefix(r.text[from:], word) {
			return 0, false
		}
		at, first = from+len(word), false
	}
	return at, true
}

func (r *reader) skipBlanks(at int, acrossLines bool) int {
	for at < len(r.text) && isBlank(r.text[at]) && (acrossLines || r.text[at] != '\n') {
		at++
	}
	return at
}

// freshLines yields, likeliest first, each text that a line unknown to the tree can have here, and where the next
// line then starts. At least owed more such lines must follow.
func (r *reader) freshLines(at, owed int) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		if r.layout == byWords {
			at = r.skipBlanks(at, true)
		}
		if at == len(r.text) || r.text[at] != r.fresh {
			return
		}
		if r.layout == byNewline {
			r.wrappedLines(at, yield)
			return
		}
		for _, atOperator := range []bool{false, true} {
			for end := at + 1; end <= len(r.text) && int(r.marksAfter[end]) >= owed && r.budget.steps > 0; end++ {
				parts := end == len(r.text) || r.text[end] == ' ' && (r.layout == bySpace || !isBlank(r.text[end-1]))
				if parts && r.looksLikeOperator(end) == atOperator && !yield(r.text[at+1:end], min(end+1, len(r.text))) {
					return
				}
			}
		}
	}
}

// looksLikeOperator reports whether the space at a position leads to the plus of "a + b" or "a += b".
func (r *reader) looksLikeOperator(at int) bool {
	rest := r.text[at:]
	return plaintext.HasAnyPrefix(rest, " + ", " += ") && !plaintext.HasAnyPrefix(rest, " +  ", " + +", " + *") &&
		!strings.ContainsAny(r.text[at-1:at], ";{}:,/+")
}

// wrappedLines yields a line, and then the line with each one after it that a mail program may have broken off.
func (r *reader) wrappedLines(at int, yield func(string, int) bool) {
	const narrowest, widest = 70, 81
	end := r.lineEnd(at)
	text := r.text[at+1 : end]
	for yield(text, end+1) && end+1 < len(r.text) {
		width := end - at
		at, end = end+1, r.lineEnd(end+1)
		piece := r.text[at:end]
		word, _, _ := strings.Cut(piece, " ")
		if word == "" || strings.Trim(word, `-\`) == "" || word[0] == '+' || width > widest || width+len(word) < narrowest {
			return
		}
		text = strings.TrimSuffix(text, " ") + " " + piece
	}
}

// countMarks gives, for each position in a joined text, the number of words from there on that start with mark.
func countMarks(text string, mark byte) []int32 {
	counts := make([]int32, len(text)+1)
	for at := len(text) - 1; at >= 0; at-- {
		counts[at] = counts[at+1]
		if text[at] == mark && (at == 0 || text[at-1] == ' ') {
			counts[at]++
		}
	}
	return counts
}
