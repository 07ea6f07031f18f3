package ingest

import (
	"bytes"
	"cmp"
	"html"
	"net/mail"
	"slices"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches/dep3"
	"github.com/gpudeb/gpudeb/patches/repair"
)

var (
	commitID = memo.Regexp(`\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b`)
	// diffstat ends a mail's message even if the message quotes a diff.
	diffstat = memo.Regexp(`(?m)^---\r?\n(?: .*\|.*\n)+ \d+ files? changed.*\n`)
	// factLine is how git show, cgit, gitweb and commit mails label a commit's facts.
	factLine = memo.Regexp(`(?i)^(commit|author|authordate|authored|date|committer|commitdate|committed|` +
		`tree|parents?|merge|project|branch|diff|download)(?::[ \t]*| \| |\t| +)(\S.*)$`)
	// messageEnd is the first line of what stands between a message and its diff.
	messageEnd     = memo.Regexp(`(?m)^(?:---[ \t]*$|-{20,}$|Diffstat\b| ?\S+ +\| +(?:\d+ [-+]*|Bin .*)$)`)
	cellBorder     = memo.Regexp(`(?m)( @@ .*) \|[ \r]*$`)
	escapedAddress = memo.Regexp(`&lt;\S+@\S+&gt;`)
)

// cutDiff takes the diff from text and returns what stands before it. Without a diff, that is all the text.
func (c *Change) cutDiff(text []byte) (before []byte, found bool) {
	start := repair.Start(text)
	if start < 0 {
		return text, false
	}
	if at := bytes.Index(text[start:], []byte("\n---\n ")); at >= 0 && !bytes.Contains(text[:start], []byte("\n---\n")) {
		if stat := diffstat().FindIndex(text[start+at:]); stat != nil && repair.Start(text[start+at+stat[1]:]) >= 0 {
			start += at + stat[1]
			start += repair.Start(text[start:])
		}
	}
	// What stands between a message's closing "---" and the diff may be a part of the diff that is damaged.
	c.Diff, c.received = text[start:], text[max(0, bytes.LastIndex(text[:start], []byte("\n---\n"))):]
	return text[:start], true
}

func (c *Change) noteHTML() { c.known = []repair.Damage{repair.HTML} }

// unescape undoes HTML's entities where an address shows that they were added, and otherwise leaves it to the repair.
func (c *Change) unescape(text []byte) []byte {
	c.maybeEscaped = repair.LooksEscaped(text)
	if !c.maybeEscaped || !escapedAddress().Match(text[:max(0, repair.Start(text))]) {
		return text
	}
	c.noteHTML()
	c.maybeEscaped = false
	return []byte(html.UnescapeString(string(text)))
}

// isPackaged reports whether a header has fields that only a packager writes, so that it must be kept as it is.
// A commit's message is not taken for one merely because a line starts like a Description or an Only-For.
func isPackaged(text []byte, isCommit bool) bool {
	packagers := []string{dep3.Origin, dep3.Forwarded, dep3.BugDebian, dep3.LastUpdate, dep3.AppliedUpstream}
	return slices.ContainsFunc(dep3.Parse(text).Fields(), func(f dep3.Field) bool {
		return slices.ContainsFunc(packagers, f.Is) ||
			!isCommit && (strings.EqualFold(f.Name, dep3.Description) || f.Is(dep3.OnlyFor))
	})
}

// readMessage takes a mail's text as the body. As for git am, it may open with the true From, Date and Subject.
func (c *Change) readMessage(text string) {
	text = strings.TrimLeft(plaintext.Clean(text), "\n")
	if opensWithAuthor([]byte(text)) {
		var fields []dep3.Field
		fields, text = dep3.CutFields(text)
		for _, f := range fields {
			switch strings.ToLower(f.Name) {
			case "from":
				c.Author = decodeAddress(plaintext.OneLine(f.Raw))
			case "subject":
				c.Subject = dep3.CleanSubject(decodeField(f.Raw))
			case "date":
				c.Date = cmp.Or(parseDate(f.Value), c.Date)
			}
		}
	}
	isPatchMail := c.Commit != "" && !strings.Contains(text, c.Commit)
	if isPatchMail || !c.readFacts(text) {
		c.Body = trimMessage(strings.TrimPrefix(text, c.Subject+"\n")) // gitweb repeats the subject
	}
}

// readPage learns what it can from the text before a diff. Text of no known form is kept as the header,
// unless it is a whole web page's, which gives only its title.
func (c *Change) readPage(text []byte, title string) {
	clean := plaintext.Clean(string(text))
	if !isPackaged(text, false) && c.readFacts(clean) {
		if strings.Contains(clean, " |\n") { // the page's tables were drawn in text, and the diff is a cell of one
			c.Diff = cellBorder().ReplaceAll(c.Diff, []byte("$1"))
		}
		return
	}
	switch {
	case title == "":
		c.OwnHeader = text
	case isPackaged(text, false): // what stands before the fields is the page's own
		first := dep3.Parse(text).Fields()[0].Line
		c.OwnHeader = bytes.SplitAfterN(text, []byte("\n"), first)[first-1]
	default:
		c.Subject = dep3.CleanSubject(title)
		if at := strings.Index(clean, "\nFrom: "); at >= 0 {
			c.readMessage(clean[at:])
		}
	}
}

// readFacts reads a commit as git show, cgit, gitweb or a commit mail lays it out, and reports whether text is one.
func (c *Change) readFacts(text string) bool {
	lines := strings.Split(text, "\n")
	facts := Change{}
	first, last := -1, -1
	for i, line := range lines {
		found := factLine().FindStringSubmatch(line)
		if found != nil && facts.readFact(strings.ToLower(found[1]), found[2]) {
			last = i
			if first < 0 {
				first = i
			}
		} else if facts.Commit != "" && facts.Author != "" && strings.TrimSpace(line) != "" && parseDate(line).IsZero() {
			break
		}
	}
	if facts.Commit == "" || facts.Author == "" {
		return false
	}
	for last+1 < len(lines) && !parseDate(lines[last+1]).IsZero() { // gitweb puts dates on rows of their own
		last++
	}
	message := trimMessage(strings.Join(lines[last+1:], "\n"))
	if message == "" {
		message = messageAbove(lines[:first])
	}
	subject, body, _ := strings.Cut(message, "\n")
	c.Subject, c.Body = cmp.Or(strings.TrimSpace(subject), c.Subject), strings.Trim(body, "\n")
	c.Commit, c.Author, c.Date = facts.Commit, facts.Author, cmp.Or(facts.Date, c.Date)
	for _, line := range lines[first : last+1] {
		c.Date = cmp.Or(c.Date, parseDate(line))
	}
	if base, id, isCommit := strings.Cut(facts.URL, "/commit/"); isCommit && strings.HasPrefix(c.Commit, id) {
		c.URL = base + "/commit/" + c.Commit
	}
	return true
}

// readFact notes one labelled line, and reports whether its value is what the label promises.
func (c *Change) readFact(label, value string) bool {
	value, more, _ := strings.Cut(value, " | ")
	isURL := strings.HasPrefix(value, "http")
	switch label {
	case "commit":
		if isURL {
			c.URL = value
		} else if id := commitID().FindString(value); id != "" && strings.HasPrefix(value, id) {
			c.Commit = cmp.Or(c.Commit, id)
		}
		return isURL || c.Commit != ""
	case "author":
		c.Author, c.Date = cmp.Or(c.Author, strings.Trim(value, " |")), cmp.Or(c.Date, parseDate(more))
		return true
	case "authordate", "authored", "date":
		date := parseDate(value)
		if c.Author != "" {
			c.Date = cmp.Or(c.Date, date)
		}
		return !date.IsZero()
	case "committer", "commitdate", "committed":
		return strings.ContainsAny(value, "@:")
	case "branch":
		return strings.HasPrefix(value, "refs/")
	}
	word, _, _ := strings.Cut(value, " ")
	return isURL || len(word) >= 7 && strings.Trim(word, "0123456789abcdef") == "" || strings.Contains(word, ".tar.")
}

// messageAbove finds the message of a commit mail in a list archive's page, where it follows the mail's own
// subject, which ends in "git commit: " and the message's first line.
func messageAbove(lines []string) string {
	text := strings.Join(lines, "\n")
	_, rest, found := strings.Cut(text, "git commit: ")
	if !found {
		return strings.TrimSpace(text)
	}
	lines = strings.Split(rest, "\n")
	for i := 1; i < min(len(lines), 6); i++ {
		if slices.Equal(strings.Fields(strings.Join(lines[:i], " ")), strings.Fields(lines[i])) {
			return strings.TrimSpace(strings.Join(lines[i:], "\n"))
		}
	}
	return strings.TrimSpace(rest)
}

// trimMessage drops the diffstat after a message, and the margin that git show gives it.
func trimMessage(text string) string {
	if end := messageEnd().FindStringIndex(text); end != nil {
		text = text[:end[0]]
	}
	text = strings.TrimRight(strings.TrimLeft(text, "\n"), " \t\n")
	atMargin := func(line string) bool { return line != "" && !strings.HasPrefix(line, "    ") }
	if !slices.ContainsFunc(strings.Split(text, "\n"), atMargin) {
		text = strings.ReplaceAll("\n"+text, "\n    ", "\n")[1:]
	}
	return text
}

// parseDate reads the dates that mail, git and cgit write, or returns the zero time.
func parseDate(text string) time.Time {
	text, _, _ = strings.Cut(strings.Trim(text, " |\t"), " (")
	if date, err := mail.ParseDate(text); err == nil {
		return date
	}
	for _, layout := range []string{"Mon Jan 2 15:04:05 2006 -0700", "2006-01-02 15:04:05 -0700", time.RFC3339} {
		if date, err := time.Parse(layout, text); err == nil {
			return date
		}
	}
	return time.Time{}
}
