package dep3

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
)

const (
	tagInvalid    = "invalid-dep3-format-patch-"
	debianTracker = "https://bugs.debian.org/"
	// templateText is what dpkg-source --commit leaves for the maintainer to replace.
	templateText = "TODO: Put a short summary on the line above and replace this paragraph"
	fixRemedy    = "gpudeb lint --fix mends this"
)

// Check returns what is wrong with the header of the patch in file, under lintian's tags where it has one.
func (h *Header) Check(file string) finding.List {
	if h.tooLong {
		return h.CheckLength(file)
	}
	var found finding.List
	placed := *h
	placed.fields = slices.DeleteFunc(h.Fields(), func(f Field) bool { return f.Misplaced })
	for _, f := range placed.checkWhole() {
		found = append(found, f.At(file, f.Line))
	}
	for _, field := range h.fields {
		if f, wrong := h.checkField(field); wrong {
			found = append(found, f.At(file, field.Line))
		}
	}
	return found
}

// CheckLength has an error if the header is so long that some of its fields may be unread.
func (h *Header) CheckLength(file string) finding.List {
	if !h.tooLong {
		return nil
	}
	refusal := limits.TooMany("lines in the header", limits.Items)
	return finding.List{refusal.At(file, 0).Remedyf("shorten the text before the first diff")}
}

func (h *Header) checkWhole() (found finding.List) {
	note := func(tag, message, remedy string) {
		found = append(found, finding.Infof(tag, "%s", message).Remedyf("%s", remedy))
	}
	summary, _ := h.Description()
	switch {
	case strings.Contains(h.text[:h.metadata.end], templateText):
		note("quilt-patch-using-template-description", "the description is still dpkg-source's template", "")
	case summary == "":
		note("quilt-patch-missing-description", "the patch does not say what it is for",
			"gpudeb dep3 PATCH --set Description=TEXT")
	case len(h.fields) > 0 && h.Get(Description) == "":
		note(tagInvalid+"no-description-and-subject", "the header has neither Description nor Subject", "")
	}
	if len(h.fields) == 0 {
		return found
	}
	if h.Get(Origin) == "" && h.Get(Author) == "" {
		note(tagInvalid+"no-origin", "the header has neither Origin nor Author", "")
	}
	if h.awaitsForwarding() {
		note("patch-not-forwarded-upstream", "nothing says that upstream knows of this patch",
			"set Forwarded to where you sent it, or to not-needed")
		forwarded, _ := h.Lookup(Forwarded)
		found[len(found)-1].Line = forwarded.Line
	}
	return found
}

// awaitsForwarding gives a commit as git prints it the benefit of the doubt: it is most often upstream's.
func (h *Header) awaitsForwarding() bool {
	if category, _ := SplitOrigin(h.Get(Origin)); category == "upstream" || category == "backport" {
		return false
	}
	first, _, _ := strings.Cut(h.text, "\n")
	isCommit := isMboxSeparator(first) || strings.HasPrefix(first, "commit ") ||
		strings.Contains(h.Prose(), "cherry picked from")
	forwarded := h.Get(Forwarded)
	return strings.EqualFold(forwarded, "no") || forwarded+h.Get(Bug)+h.Get(AppliedUpstream) == "" && !isCommit
}

func (h *Header) checkField(f Field) (finding.Finding, bool) {
	const unfilled = "%s still holds the template's text"
	_, notDate := time.Parse(time.DateOnly, f.Value)
	switch {
	case f.Misplaced && h.movable(f):
		return finding.Warnf("dep3-field-below-separator", `%s stands below "---", where DEP-3 stops reading`, f.Name).
			Remedyf(fixRemedy), true
	case f.Misplaced, f.Value == "":
	case f.Placeholder && (f.Is(Origin) || f.Is(Bug)):
		return finding.Errorf(tagInvalid+strings.ToLower(f.Name)+"-field-default-value", unfilled, f.Name).
			Remedyf(fixRemedy), true
	case f.Placeholder && f.Is(Description):
	case f.Placeholder:
		return finding.Infof("dep3-template-field", unfilled, f.Name).Remedyf(fixRemedy), true
	case f.Is(Bug) && (strings.HasPrefix(f.Value, "#") && bugNumber(f.Value) != "" || isDebianBug(f.Value)):
		return finding.Warnf(tagInvalid+"maybe-bug-debian", "Bug is for upstream's tracker, and Bug-Debian for Debian's"),
			true
	case f.Is(Bug) && !hasURL(f.Value):
		return finding.Warnf(tagInvalid+"bug-not-contain-url", "Bug should be a URL, not %q", f.Value), true
	case f.Is(BugDebian) && bugNumber(f.Value) != "":
		return finding.Infof(tagInvalid+"wrong-bug-debian-url", "Bug-Debian should be a URL").Remedyf(fixRemedy), true
	case f.Is(BugDebian) && !isDebianBug(f.Value):
		return finding.Infof(tagInvalid+"wrong-bug-debian-url", "Bug-Debian should be %sNUMBER", debianTracker), true
	case f.Is(LastUpdate) && notDate != nil:
		return finding.Infof(tagInvalid+"wrong-last-update", "Last-Update should be YYYY-MM-DD, not %q", f.Value), true
	case f.Is(Origin) && isAddress(f.Value):
		return finding.Infof("dep3-format-patch-author-or-from-is-better",
			"a person belongs in Author, and a URL or commit in Origin"), true
	}
	return finding.Finding{}, false
}

func hasURL(value string) bool {
	return slices.ContainsFunc(strings.Fields(value), func(word string) bool {
		parsed, err := url.Parse(strings.Trim(word, "<>"))
		return err == nil && parsed.Host != ""
	})
}

func isDebianBug(value string) bool { return strings.Contains(value, "://bugs.debian.org/") }

func isAddress(value string) bool {
	category, _ := SplitOrigin(value)
	return category == "" && strings.Contains(value, "@") && !strings.Contains(value, "://")
}

// bugNumber returns the digits of "123" or "#123", or "".
func bugNumber(value string) string {
	value = strings.TrimPrefix(value, "#")
	if strings.Trim(value, "0123456789") != "" {
		return ""
	}
	return value
}

// Mend makes the changes that need no judgement: it moves misplaced fields up, removes a template's unfilled fields,
// and turns a bare Debian bug number into its URL.
func (h *Header) Mend() {
	h.MoveUp()
	h.remove(func(f Field) bool {
		return f.Placeholder && !f.Misplaced && !f.Is(Description) && !strings.Contains(h.text[f.start:f.end-1], "\n")
	})
	text := h.text
	for _, f := range slices.Backward(h.fields) {
		if number := bugNumber(f.Value); f.Is(BugDebian) && !f.Misplaced && number != "" {
			text = text[:f.start] + h.format(f.Name, debianTracker+number) + text[f.end:]
		}
	}
	*h = *parse(text)
}
