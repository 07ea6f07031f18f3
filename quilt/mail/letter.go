package mail

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/dep3"
)

// Letter is what one patch brings to its mail.
type Letter struct {
	Patch string // its name in messages
	// Header is added to the template's. Recipient-NAME adds to a list, and Replace-NAME replaces a field.
	Header Header
	Body   string
}

// Subject is the subject that the letter asks for, on one line.
func (l Letter) Subject() string { return plaintext.OneLine(l.Header.Get("Replace-Subject")) }

// NewLetter finds a patch's subject, and the people that its header names, except the user with that login.
func NewLetter(label string, p *patches.Patch, login string) Letter {
	header := string(p.Header)
	subject, author, rest := cutSubject(header)
	l := Letter{Patch: label, Header: Header{{"Replace-Subject", stripPrefixes(subject)}}}
	if author != "" {
		rest = "From: " + author + "\n\n" + rest // where git am looks for an author who is not the sender
	}
	l.Body = rest + string(p.Bytes()[len(p.Header):])
	for line := range strings.Lines(header) {
		name, value, _ := strings.Cut(line, ":")
		list := map[string]string{"to": "To", "cc": "Cc", "acked-by": "Cc", "signed-off-by": "Cc"}[strings.ToLower(name)]
		if list == "" {
			continue
		}
		people, _ := parseAddresses(value)
		if len(people) > 0 && !strings.HasPrefix(people[0].Address, login+"@") {
			l.Header = append(l.Header, Field{"Recipient-" + list, value})
		}
	}
	return l
}

// cutSubject takes the subject from a Subject or Description field, from between DESC and EDESC, or from a short
// first paragraph.
func cutSubject(header string) (subject, author, rest string) {
	const longestSubject = 150
	text := strings.TrimLeft(header, "\r\n")
	if fields, body := Split(text); fields.Get("Subject") != "" {
		kept := fields.without("Subject", "From", "Date", "To", "Cc", "Message-ID", "MIME-Version", "Content-Type",
			"Content-Transfer-Encoding")
		if len(kept) > 0 {
			body = kept.String() + "\n" + body
		}
		return fields.Get("Subject"), fields.Get("From"), body
	}
	if h := dep3.Parse([]byte(header)); h.Get(dep3.Description) != "" {
		subject, _ = h.Description()
		return subject, "", header
	}
	if before, after, found := strings.Cut("\n"+text, "\nDESC\n"); found {
		if subject, after, found := strings.Cut(after, "\nEDESC\n"); found {
			return plaintext.OneLine(subject), "", strings.TrimLeft(before+"\n"+after, "\n")
		}
	}
	paragraph, body, _ := strings.Cut(text, "\n\n")
	paragraph, diffstat, found := strings.Cut(paragraph, "\n---\n")
	if found {
		body = "---\n" + diffstat + "\n\n" + body
	}
	if subject := plaintext.OneLine(paragraph); len(subject) <= longestSubject && subject != "---" {
		return subject, "", body
	}
	return "", "", header
}

// stripPrefixes removes the "[PATCH]", "Re:" and their like that a subject starts with.
func stripPrefixes(subject string) string {
	for {
		subject = strings.TrimSpace(subject)
		word, afterWord, hasWord := strings.Cut(subject, ":")
		_, afterTag, hasTag := strings.Cut(subject, "]")
		switch {
		case hasTag && subject[0] == '[':
			subject = afterTag
		case hasWord && slices.Contains([]string{"re", "aw", "fw", "fwd"}, strings.ToLower(word)):
			subject = afterWord
		default:
			return subject
		}
	}
}
