package ingest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/mail"
	"net/textproto"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches/dep3"
	"golang.org/x/net/html/charset"
)

var (
	separatorLine = memo.Regexp(`^From (\S+) +\w{3} \w{3} +\d+ \d\d:\d\d|^From \S+ at \S+ +\w{3} \w{3} `)
	seriesNumber  = memo.Regexp(`^\s*(?:\[[^\]]*\]\s*)*?\[[^\]]*?(\d+)/\d+\]`)
	quotedFrom    = memo.Regexp(`(?m)^>(>*From )`)
)

// splitMails returns the mails of an mbox or of a single mail's file, or nil if data is neither.
func splitMails(data []byte) (mails [][]byte) {
	data = bytes.TrimLeft(data, "\r\n")
	start, at := 0, 0
	for line := range bytes.Lines(data) {
		opens := isSeparator(line) && isMail(data[at+len(line):])
		switch {
		case at == 0 && !opens && !isMail(data):
			return nil
		case at > 0 && opens:
			mails, start = append(mails, data[start:at]), at
		}
		at += len(line)
		if at == len(data) || len(mails) > limits.Items {
			return append(mails, data[start:])
		}
	}
	return nil
}

func isSeparator(line []byte) bool {
	return bytes.HasPrefix(line, []byte("From")) &&
		separatorLine().Match(bytes.ReplaceAll(line, []byte("\u00a0"), []byte(" ")))
}

func isMail(data []byte) bool {
	const longestHeader = 256 << 10
	header, _, _ := bytes.Cut(data[:min(len(data), longestHeader)], []byte("\nFrom "))
	message, err := mail.ReadMessage(bytes.NewReader(header))
	return err == nil && message.Header.Get("From") != "" && message.Header.Get("Subject") != ""
}

// addMails reads each mail, and puts a series that was numbered "[PATCH 2/3]" in its order.
func (f *Found) addMails(common Change, mails [][]byte, depth int) error {
	name := common.Source
	if len(mails) > limits.Items {
		return limits.TooMany("mails", limits.Items).At(name, 0)
	}
	first := len(f.Changes)
	numbers, taken := map[*Change]int{}, map[int]bool{}
	for i, m := range mails {
		if len(mails) > 1 {
			common.Source = fmt.Sprintf("%s (mail %d)", name, i+1)
		}
		before := len(f.Changes)
		subject, err := f.addMail(common, m, depth)
		if err != nil {
			return finding.Errorf("mail-unreadable", "cannot read the mail: %v", err).At(common.Source, 0).
				Remedyf("save it again from the mail program, as it was sent")
		}
		if len(f.Changes) == before {
			f.passOver("mail-without-patch", common.Source, subject, "holds no patch")
		} else if found := seriesNumber().FindStringSubmatch(subject); found != nil {
			number, _ := strconv.Atoi(found[1])
			numbers[f.Changes[before]], taken[number] = number, true
		}
	}
	if added := f.Changes[first:]; len(taken) == len(added) {
		slices.SortFunc(added, func(a, b *Change) int { return cmp.Compare(numbers[a], numbers[b]) })
	}
	return nil
}

func (f *Found) addMail(envelope Change, whole []byte, depth int) (subject string, err error) {
	text, commit := whole, ""
	if first, rest, _ := bytes.Cut(whole, []byte("\n")); isSeparator(first) { // which git gives the commit's id
		text, commit = rest, commitID().FindString(string(first))
	}
	message, err := mail.ReadMessage(bytes.NewReader(text))
	if err != nil {
		return "", err
	}
	subject = decodeField(message.Header.Get("Subject"))
	envelope.Subject, envelope.Author = dep3.CleanSubject(subject), decodeAddress(message.Header.Get("From"))
	envelope.Date = parseDate(message.Header.Get("Date"))
	named := commitID().FindString(message.Header.Get("X-Git-Url") + " " + message.Header.Get("X-Git-Rev"))
	if id := cmp.Or(commit, named); strings.Trim(id, "0") != "" {
		envelope.Commit = id
	}
	header := textproto.MIMEHeader(message.Header)
	parts, err := readParts(header, message.Body, depth)
	if err != nil {
		return "", err
	}
	if isPackaged(whole, envelope.Commit != "") && len(parts) == 1 && !isEncoded(header) {
		if text, ok := envelope.cutDiff(whole); ok {
			envelope.OwnHeader = text
			f.Changes = append(f.Changes, &envelope)
		}
		return subject, nil
	}
	return subject, f.addParts(envelope, parts, depth)
}

// addParts takes the changes in a mail's text and its attachments. The text describes attachments that say nothing.
func (f *Found) addParts(envelope Change, parts []part, depth int) error {
	for i, p := range parts {
		if i == 0 && p.fileName == "" && splitMails(p.data) == nil || i == 0 && opensWithAuthor(p.data) {
			change := envelope
			text, ok := change.cutDiff(p.text(&change))
			change.readMessage(p.decode(quotedFrom().ReplaceAll(text, []byte("$1"))))
			if ok {
				f.Changes = append(f.Changes, &change)
			}
			envelope.Body = change.Body
			continue
		}
		before := len(f.Changes)
		if err := f.add(envelope.Source, p.data, depth+1); err != nil {
			return err
		}
		for _, c := range f.Changes[before:] {
			c.FileName = p.fileName
			if c.Subject == "" && len(bytes.TrimSpace(c.OwnHeader)) == 0 {
				c.Subject, c.Body, c.Commit, c.OwnHeader = envelope.Subject, envelope.Body, envelope.Commit, nil
			}
			c.Author, c.Date = cmp.Or(c.Author, envelope.Author), cmp.Or(c.Date, envelope.Date)
		}
	}
	return nil
}

func opensWithAuthor(text []byte) bool { return bytes.HasPrefix(text, []byte("From: ")) }

// part is a leaf of a MIME tree, with its transfer encoding undone.
type part struct {
	data     []byte
	fileName string
	kind     string
	params   map[string]string
}

// text gives a mail's own part as plain text, in the bytes that it was sent in.
func (p part) text(change *Change) []byte {
	switch {
	case p.kind == "text/html":
		text, _ := renderHTML(p.data)
		change.noteHTML()
		return text
	case strings.EqualFold(p.params["format"], "flowed"):
		return bytes.ReplaceAll(p.data, []byte("\n  "), []byte("\n ")) // RFC 3676 stuffs a space before a leading one
	}
	return p.data
}

// decode turns words for people into UTF-8. A diff is never decoded: its bytes must match the files'.
func (p part) decode(text []byte) string {
	name := p.params["charset"]
	if encoding, _ := charset.Lookup(name); encoding != nil && !strings.EqualFold(name, "us-ascii") {
		text, _ = encoding.NewDecoder().Bytes(text)
	}
	return string(text)
}

func isEncoded(header textproto.MIMEHeader) bool {
	encoding := strings.ToLower(header.Get("Content-Transfer-Encoding"))
	return encoding == "base64" || encoding == "quoted-printable"
}

func readParts(header textproto.MIMEHeader, body io.Reader, depth int) ([]part, error) {
	if depth > limits.Depth {
		return nil, fmt.Errorf("its parts are nested more than %d deep", limits.Depth)
	}
	kind, params, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if strings.HasPrefix(kind, "multipart/") {
		return readMultipart(multipart.NewReader(body, params["boundary"]), kind == "multipart/alternative", depth)
	}
	switch strings.ToLower(header.Get("Content-Transfer-Encoding")) {
	case "base64":
		body = base64.NewDecoder(base64.StdEncoding, body)
	case "quoted-printable":
		body = quotedprintable.NewReader(body)
	}
	_, disposition, _ := mime.ParseMediaType(header.Get("Content-Disposition"))
	p := part{kind: kind, params: params}
	if name := cmp.Or(disposition["filename"], params["name"]); name != "" {
		p.fileName = path.Base(decodeField(name))
	}
	var err error
	p.data, err = io.ReadAll(body)
	return []part{p}, err
}

func readMultipart(r *multipart.Reader, alternatives bool, depth int) ([]part, error) {
	var parts []part
	for len(parts) <= MaxChanges {
		next, err := r.NextRawPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a mail that was cut short
			return parts, nil
		} else if err != nil {
			return nil, err
		}
		inner, err := readParts(next.Header, next, depth+1)
		if err != nil {
			return nil, err
		}
		if alternatives && len(parts) > 0 { // the plainest comes first, but attachments may lie in another
			inner = slices.DeleteFunc(inner, func(p part) bool { return p.fileName == "" })
		}
		parts = append(parts, inner...)
	}
	return nil, errors.New("it has too many parts")
}

func decodeField(value string) string { return plaintext.OneLine(dep3.DecodeWords(value)) }

// decodeAddress gives "Name <address>", without the quotes that mail needs.
func decodeAddress(value string) string {
	parser := mail.AddressParser{WordDecoder: &mime.WordDecoder{CharsetReader: charset.NewReaderLabel}}
	if address, err := parser.Parse(value); err == nil && address.Name != "" {
		return fmt.Sprintf("%s <%s>", address.Name, address.Address)
	}
	return decodeField(value)
}
