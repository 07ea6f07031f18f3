package gbp

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"net/mail"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/dep3"
)

// width is that to which gbp has Python's email package fold a field.
const width = 77

// Header rewrites a DEP-3 header as gbp pq export writes one, up to and with its "---" line. The fields that a commit
// has no place for end its message. author and date stand in for those that the header lacks.
func Header(h *dep3.Header, author string, date time.Time) []byte {
	summary, long := h.Description()
	var rest []string
	hasAuthor := false
	for _, f := range h.Fields() {
		name := strings.ToLower(f.Name)
		written, notDate := mail.ParseDate(f.Value)
		switch {
		case f.Placeholder, f.Is(dep3.Description), name == "mime-version", strings.HasPrefix(name, "content-"):
		case f.Is(dep3.Author) && !hasAuthor && address().MatchString(f.Value):
			author, hasAuthor = f.Value, true
		case f.Is(dep3.Author): // at the start of a message, git would take From for the author
			rest = append(rest, dep3.Author+": "+f.Value)
		case name == "date" && notDate == nil:
			date = written
		default:
			rest = append(rest, f.Name+": "+f.Raw)
		}
	}
	body := strings.Trim(strings.TrimRight(long, " \t\n")+"\n\n"+strings.Join(rest, "\n"), "\n")
	body = endsMessage().ReplaceAllString(strings.ToValidUTF8(body, "?"), "> $0")
	text := from(author) + "Date: " + date.Format("Mon, 2 Jan 2006 15:04:05 -0700") + "\n" +
		field("Subject", plaintext.OneLine(strings.ToValidUTF8(summary, "?")), "")
	if !isASCII(body) {
		text += "MIME-Version: 1.0\nContent-Type: text/plain; charset=\"utf-8\"\nContent-Transfer-Encoding: 8bit\n"
	}
	return []byte(text + "\n" + plaintext.Terminated(body, "\n") + "---\n")
}

// Convert is Header for a patch of the series that gbp did not write. It returns nil if the patch has text for which
// gbp's form has no place, such as a remark between two diffs.
func Convert(p *patches.Patch, name, author string, date time.Time) []byte {
	_, below, _ := bytes.Cut(append([]byte("\n"), p.Header...), []byte("\n---\n"))
	other := slices.Concat(summaryLine().ReplaceAll(below, nil), signature().ReplaceAll(p.Trailer, nil))
	for _, f := range p.Files {
		other = append(other, f.Before...)
	}
	if len(bytes.TrimSpace(other)) > 0 {
		return nil
	}
	h := dep3.Parse(p.Header)
	if summary, _ := h.Description(); summary == "" {
		h.SetSummary(strings.TrimSuffix(strings.TrimSuffix(path.Base(name), ".patch"), ".diff"))
	}
	if id := fromCommit().FindSubmatch(p.Header); id != nil && h.Get(dep3.Origin) == "" {
		h.Set(dep3.Origin, "commit:"+string(id[1]))
	}
	updated, _ := time.Parse(time.DateOnly, h.Get(dep3.LastUpdate))
	return Header(h, author, cmp.Or(updated, date))
}

var (
	fromCommit = memo.Regexp(`\AFrom (0*[1-9a-f][0-9a-f]{6,}) `)
	signature  = memo.Regexp(`\A-- ?\n.*\n`)
	address    = memo.Regexp(`^([^<>]*[^<>\s])\s*<([^<>\s]+@[^<>\s]+)>$`)
	// endsMessage is a line that git takes for the start of the diff, or that gbp takes for a command.
	endsMessage = memo.Regexp(`(?m)^(?:---(?:\s*$| \S)|diff -|Index: |(?i:gbp(?:-pq)?:))`)
	exported    = memo.Regexp(`(?s)\AFrom: [^\n]*\n(?: [^\n]*\n)*Date: [^\n]*\nSubject: .*?\n---\n`)
	summaryLine = memo.Regexp(`(?m)^ (?:.* \| .*|\d+ files? changed.*|(?:create|delete) mode .*|mode change .*)\n`)
)

// ExportedHeader returns a patch's header without its diffstat if gbp pq export wrote it, and otherwise nil.
func ExportedHeader(header []byte) []byte {
	kept := exported().Find(header)
	stat := header[len(kept):]
	if len(stat) == 0 || len(bytes.TrimSpace(summaryLine().ReplaceAll(stat, nil))) > 0 {
		return nil
	}
	return kept
}

// IsExported reports whether a patch is in the form that gbp pq export writes, and holds no text but its header.
func IsExported(p *patches.Patch) bool {
	isOther := func(f *patches.File) bool { return !f.Git || len(f.Before) > 0 }
	return ExportedHeader(p.Header) != nil && len(p.Trailer) == 0 && !slices.ContainsFunc(p.Files, isOther)
}

func from(author string) string {
	name, mailbox := author, "unknown"
	if parts := address().FindStringSubmatch(author); parts != nil {
		name, mailbox = parts[1], parts[2]
	}
	name = strings.Trim(plaintext.OneLine(strings.ToValidUTF8(name, "?")), ` .,:;"\'`) // as git does
	if strings.ContainsAny(name, `,.@()[]\:;`) {
		name = `"` + name + `"`
	}
	return field("From", name, "<"+mailbox+">")
}

func isASCII(text string) bool { return len(text) == utf8.RuneCountInString(text) }

// field writes text, encoded if need be, and then any plain word, in lines as Python folds them.
func field(name, text, last string) string {
	done, line := "", []string{name + ":"} // the words of the line that is being filled
	words := strings.Fields(text + " " + last)
	if !isASCII(text) {
		encoded := encode(text, width-len(name+": "))
		for _, word := range encoded[:len(encoded)-1] {
			done, line = done+strings.Join(append(line, word), " ")+"\n", []string{""}
		}
		line, words = append(line, encoded[len(encoded)-1]), strings.Fields(last)
	}
	for _, word := range words {
		line = append(line, word)
		if at := breakPoint(line); len(strings.Join(line, " ")) > width && (at > 1 || line[0] != "") {
			if at == 1 {
				line[0] += " "
			}
			done, line = done+strings.Join(line[:at], " ")+"\n", append([]string{""}, line[at:]...)
		}
	}
	return done + strings.Join(line, " ") + "\n"
}

// breakPoint returns the word that should start the next line: the last after a semicolon or a comma, or the last.
func breakPoint(line []string) int {
	for _, mark := range []string{";", ","} {
		for at := len(line) - 1; at > 1; at-- {
			if strings.HasSuffix(line[at-1], mark) {
				return at
			}
		}
	}
	return len(line) - 1
}

// encode writes text as RFC 2047's words, of which the first must fit into room and each other on a line of its own.
func encode(text string, room int) (words []string) {
	opening, spell := "=?utf-8?q?", quote
	if inBase64 := base64.StdEncoding.EncodeToString; len(inBase64([]byte(text))) < len(quote([]byte(text))) {
		opening, spell = "=?utf-8?b?", inBase64
	}
	word := func(text string) string { return opening + spell([]byte(text)) + "?=" }
	part := ""
	for _, r := range text {
		if len(word(part+string(r))) > room {
			words, part, room = append(words, word(part)), "", width-1
		}
		part += string(r)
	}
	return append(words, word(part))
}

// quote is RFC 2047's Q encoding, with the few characters that Python leaves as they are.
func quote(text []byte) string {
	var quoted []byte
	for _, c := range text {
		switch {
		case c == ' ':
			quoted = append(quoted, '_')
		case 'a' <= c|0x20 && c|0x20 <= 'z', strings.IndexByte("0123456789-!*+/", c) >= 0:
			quoted = append(quoted, c)
		default:
			quoted = fmt.Appendf(quoted, "=%02X", c)
		}
	}
	return string(quoted)
}
