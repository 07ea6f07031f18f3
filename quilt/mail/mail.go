// Package mail turns patches into a thread of mails: an introduction, and one reply to it for each patch.
package mail

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/finding"
)

// Options are what all mails of a thread share.
type Options struct {
	// Sender is the envelope's bare address, and the default of From.
	Sender, From string
	To, Cc, Bcc  []string
	// Prefix goes into each subject's brackets; default "patch".
	Prefix  string
	Subject string
	// ReplyTo is the header of a mail that the introduction answers.
	ReplyTo   Header
	Signature string
	// Charset is that of the patches; default UTF-8.
	Charset   string
	UserAgent string
	Now       time.Time
}

// Message is a mail that is ready to go.
type Message struct {
	Header Header
	Body   string
	// Recipients are the bare addresses of To, Cc and Bcc.
	Recipients []string
	Date       time.Time
}

// Template returns the introduction, for a person to edit. Its fields go into every mail, and Subject-Prefix
// numbers them by @num@ and @total@.
func Template(o Options, text string) string {
	h := Header{
		{"Message-ID", o.newID()}, {"User-Agent", o.UserAgent}, {"Date", o.Now.Format(time.RFC1123Z)},
		{"From", cmp.Or(o.From, o.Sender)},
		{"To", strings.Join(o.To, ", ")}, {"Cc", strings.Join(o.Cc, ", ")}, {"Bcc", strings.Join(o.Bcc, ", ")},
	}
	if id := o.ReplyTo.Get("Message-ID"); id != "" {
		earlier := cmp.Or(o.ReplyTo.Get("References"), o.ReplyTo.Get("In-Reply-To"))
		h = append(h, Field{"In-Reply-To", id}, Field{"References", earlier + "\n" + id})
		o.Subject = cmp.Or(o.Subject, "Re: "+stripPrefixes(o.ReplyTo.Get("Subject")))
	}
	prefix := "[" + cmp.Or(o.Prefix, "patch") + " @num@/@total@]"
	h = append(h, Field{"Subject-Prefix", prefix}, Field{"Subject", o.Subject})
	if text != "" {
		text = strings.TrimRight(text, "\n") + "\n"
	}
	return h.String() + "\n" + text + o.signature()
}

func (o Options) newID() string {
	_, domain, _ := strings.Cut(o.Sender, "@")
	return fmt.Sprintf("<%s.%.12s@%s>", o.Now.UTC().Format("20060102150405"), rand.Text(), domain)
}

func (o Options) signature() string {
	if o.Signature == "" {
		return ""
	}
	return "\n-- \n" + strings.TrimRight(o.Signature, "\n") + "\n"
}

// Check fails, in quilt's words, unless every letter has a subject of its own.
func Check(letters []Letter) error {
	var problems finding.List
	users := map[string][]string{}
	for _, l := range letters {
		users[l.Subject()] = append(users[l.Subject()], l.Patch)
	}
	for _, l := range letters {
		if same := users[l.Subject()]; l.Subject() == "" {
			problems = append(problems,
				finding.Errorf("mail-no-subject", "Unable to extract a subject header from %s", l.Patch))
		} else if len(same) > 1 && same[0] == l.Patch {
			problems = append(problems,
				finding.Errorf("mail-same-subject", "Patches %s have duplicate subject headers.", strings.Join(same, ", ")))
		}
	}
	return problems.Err()
}

// Thread makes the mails from an introduction, as Template gave it or as it was edited.
func Thread(o Options, introduction string, letters []Letter) ([]Message, error) {
	template, text := Split(introduction)
	if template.Get("Subject") == "" {
		return nil, finding.Errorf("mail-no-subject", "Introduction has no subject header")
	}
	total := strconv.Itoa(len(letters))
	var messages []Message
	for i, l := range append([]Letter{{Body: text}}, letters...) {
		date := o.Now.Add(time.Duration(i) * time.Second)
		m := Message{Header: template.without("Subject-Prefix"), Body: l.Body, Date: date}
		if i > 0 {
			m.Header, m.Body = m.Header.without("In-Reply-To"), m.Body+o.signature()
			m.Header.set("Message-ID", o.newID())
			m.Header.set("Date", m.Date.Format(time.RFC1123Z))
			m.Header.set("References", template.Get("References")+"\n"+template.Get("Message-ID"))
			m.Header.set("In-Reply-To", template.Get("Message-ID"))
		}
		for _, f := range l.Header {
			if name, replaces := strings.CutPrefix(f.Name, "Replace-"); replaces {
				m.Header.set(name, f.Value)
			} else {
				m.Header = append(m.Header, f)
			}
		}
		numbers := strings.NewReplacer("@num@", fmt.Sprintf("%0*d", len(total), i), "@total@", total)
		if err := m.finish(numbers.Replace(template.Get("Subject-Prefix")), cmp.Or(o.Charset, "UTF-8")); err != nil {
			return nil, finding.Errorf("mail-address", "%v", err)
		}
		messages = append(messages, m)
	}
	return messages, nil
}

// finish lists each recipient once, encodes what must be, and drops the empty fields.
func (m *Message) finish(prefix, charset string) error {
	for _, list := range []string{"From", "To", "Cc", "Bcc"} {
		var formatted []string
		for _, f := range m.Header {
			if !strings.EqualFold(strings.TrimPrefix(f.Name, "Recipient-"), list) {
				continue
			}
			people, err := parseAddresses(f.Value)
			if err != nil {
				return err
			}
			for _, a := range people {
				if slices.ContainsFunc(m.Recipients, func(known string) bool { return strings.EqualFold(known, a.Address) }) {
					continue
				}
				formatted = append(formatted, formatAddress(a, charset))
				if list != "From" {
					m.Recipients = append(m.Recipients, a.Address)
				}
			}
		}
		m.Header.set(list, strings.Join(formatted, ",\n"))
		first := m.Header.index(list) + 1
		m.Header = append(m.Header[:first:first], m.Header[first:].without(list)...).without("Recipient-" + list)
	}
	m.Header.set("Subject", strings.TrimSpace(prefix+" "+encode(m.Header.Get("Subject"), charset)))
	m.Header.set("MIME-Version", "1.0")
	m.Header.set("Content-Type", cmp.Or(m.Header.Get("Content-Type"), "text/plain; charset="+charset))
	if !isASCII(m.Body) {
		m.Header.set("Content-Transfer-Encoding", "8bit")
	}
	m.Header = slices.DeleteFunc(m.Header, func(f Field) bool { return strings.TrimSpace(f.Value) == "" })
	return nil
}

// Text is the mail as it is sent, without its Bcc.
func (m Message) Text() string { return m.Header.without("Bcc").String() + "\n" + m.Body }

// Mbox returns the mails as one mailbox, Bcc included.
func Mbox(sender string, messages []Message) (mbox []byte) {
	for _, m := range messages {
		body := strings.TrimSuffix(strings.ReplaceAll("\n"+m.Body, "\nFrom ", "\n>From "), "\n")
		mbox = fmt.Appendf(mbox, "From %s %s\n%s%s\n\n", sender, m.Date.Format(time.ANSIC), m.Header, body)
	}
	return mbox
}
