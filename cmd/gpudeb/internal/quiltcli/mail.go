package quiltcli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/quilt/mail"
)

func init() {
	register(&Command{
		Name: "mail",
		Synopsis: "{--mbox file|--send} [-m text] [-M file] [--prefix prefix] [--sender ...] [--from ...] [--to ...] [--cc ...] [--bcc ...] " +
			"[--subject ...] [--reply-to message] [--charset ...] [--signature file] [first_patch [last_patch]]",
		Summary: "turn the series, or a part of it, into a thread of mails",
		Details: "The editor opens on the introduction, whose fields go into every mail. A patch named - is that end of the series.\n" +
			"People in a patch's To, Cc, Acked-by and Signed-off-by lines get that patch.",
		Example: "mail --mbox ../out.mbox --sender me@example.org --subject 'Build fixes' -m 'From the Debian package.'",
		Options: []Option{
			{Long: "mbox", Value: "FILE", Help: "write the mails to FILE"},
			{Long: "send", Help: "hand the mails to $QUILT_SENDMAIL, by default sendmail"},
			{Short: "m", Value: "TEXT", Help: "the introduction's text; no editor opens"},
			{Short: "M", Value: "FILE", Help: "the same, from FILE"},
			{Long: "prefix", Value: "TEXT", Help: "what the subjects' brackets say in place of \"patch\""},
			{Long: "sender", Value: "ADDRESS", Help: "the envelope's sender, without a name"},
			{Long: "from", Value: "ADDRESS", Help: "the From field; default: the sender"},
			{Long: "to", Value: "ADDRESS", Help: "one more recipient"},
			{Long: "cc", Value: "ADDRESS", Help: "one more recipient of a copy"},
			{Long: "bcc", Value: "ADDRESS", Help: "one more hidden recipient"},
			{Long: "subject", Value: "TEXT", Help: "the introduction's subject"},
			{Long: "reply-to", Value: "FILE", Help: "answer the mail in FILE"},
			{Long: "charset", Value: "NAME", Help: "the patches' character set; default UTF-8"},
			{Long: "signature", Value: "FILE", Help: "end each mail with FILE in place of ~/.signature, or with - with nothing"},
		},
		run: mailPatches,
	})
}

func mailPatches(c *call) error {
	if c.has("mbox") == c.has("send") || len(c.args) > 2 || c.has("m") && c.has("M") {
		return errUsage
	}
	options, err := c.mailOptions()
	if err != nil {
		return err
	}
	text, err := readOptional(c.value("M"))
	if err != nil {
		return err
	}
	letters, err := c.letters()
	if err = cmp.Or(err, mail.Check(letters)); err != nil {
		return err
	}
	introduction := mail.Template(options, cmp.Or(c.value("m"), text))
	if c.has("m") || c.has("M") {
		return c.deliver(options, introduction, letters)
	}
	draft, err := os.CreateTemp("", "quilt-mail-")
	if err != nil {
		return err
	}
	_, err = draft.WriteString(introduction)
	if err = cmp.Or(err, draft.Close()); err == nil {
		err = c.interact(c.editor(draft.Name()))
	}
	if err == nil {
		introduction, err = readOptional(draft.Name())
	}
	if err == nil {
		err = c.deliver(options, introduction, letters)
	}
	if err != nil {
		c.report(err)
		return c.fail(failed, "The introduction is kept in %s", draft.Name())
	}
	return os.Remove(draft.Name())
}

func (c *call) mailOptions() (mail.Options, error) {
	o := mail.Options{Sender: c.value("sender"), From: c.value("from"), To: c.values("to"), Cc: c.values("cc"), Bcc: c.values("bcc"),
		Prefix: c.value("prefix"), Subject: c.value("subject"), Charset: c.value("charset"), UserAgent: "quilt/" + Version + " (gpudeb)", Now: time.Now()}
	if host, _ := os.Hostname(); o.Sender == "" && strings.Contains(host, ".") && c.env("LOGNAME") != "" {
		o.Sender = c.env("LOGNAME") + "@" + host
	}
	if !strings.Contains(o.Sender, "@") || strings.ContainsAny(o.Sender, " <\t\r\n") {
		return o, c.fail(failed, "Could not determine the envelope sender address. Please use --sender.")
	}
	signature := c.value("signature")
	if usual := filepath.Join(c.env("HOME"), ".signature"); signature == "" && exists(usual) {
		signature = usual
	} else if signature == "-" {
		signature = ""
	}
	answered, err := readOptional(c.value("reply-to"))
	if err != nil {
		return o, err
	}
	if first, rest, _ := strings.Cut(answered, "\n"); strings.HasPrefix(first, "From ") {
		answered = rest
	}
	if o.ReplyTo, _ = mail.Split(answered); c.has("reply-to") && o.ReplyTo.Get("Message-ID") == "" {
		return o, c.fail(failed, "File %s has no Message-ID to reply to", c.value("reply-to"))
	}
	o.Signature, err = readOptional(signature)
	return o, err
}

// readOptional reads a file, if one is named.
func readOptional(name string) (string, error) {
	if name == "" {
		return "", nil
	}
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := readInput(name, file)
	return string(data), err
}

// letters reads the patches that the arguments span.
func (c *call) letters() ([]mail.Letter, error) {
	s, err := c.open(reading)
	if err != nil {
		return nil, err
	}
	names := s.Series().Names()
	if len(names) == 0 {
		return nil, c.fail(failed, "No patches in series")
	}
	ends := [2]int{0, len(names) - 1}
	for i, given := range c.args {
		if given == "-" {
			continue
		}
		name, err := c.findPatch(given)
		if err != nil {
			return nil, err
		}
		if ends[i] = s.Series().Index(name); len(c.args) == 1 {
			ends[1] = ends[0]
		}
	}
	if ends[0] > ends[1] {
		return nil, c.fail(failed, "Patch %s not applied before patch %s", s.Label(names[ends[0]]), s.Label(names[ends[1]]))
	}
	var letters []mail.Letter
	for _, name := range names[ends[0] : ends[1]+1] {
		letter, err := c.letter(name)
		if err != nil {
			return nil, err
		}
		letters = append(letters, letter)
	}
	return letters, nil
}

func (c *call) letter(name string) (mail.Letter, error) {
	p, err := c.stack.Patch(name)
	if p == nil {
		return mail.Letter{}, err
	}
	filter := c.function("quilt_mail_patch_filter")
	if filter == nil {
		return mail.NewLetter(c.stack.Label(name), p, c.env("LOGNAME")), nil
	}
	filtered, err := filter(p.Bytes(), name)
	header, body := mail.Split(string(filtered))
	return mail.Letter{Patch: c.stack.Label(name), Header: header, Body: body}, err
}

func (c *call) deliver(o mail.Options, introduction string, letters []mail.Letter) error {
	messages, err := mail.Thread(o, introduction, letters)
	if err != nil {
		return err
	}
	if file := c.value("mbox"); c.has("mbox") {
		if !filepath.IsAbs(file) {
			file = filepath.Join(c.startDir, file)
		}
		var mbox bytes.Buffer
		return cmp.Or(mail.WriteMbox(&mbox, o.Sender, messages), os.WriteFile(file, mbox.Bytes(), 0o666))
	}
	if len(messages[0].Recipients) == 0 {
		return c.fail(failed, "The introduction has no recipient. Please use --to.")
	}
	args, err := c.words("QUILT_SENDMAIL_ARGS")
	if _, set := c.lookup("QUILT_SENDMAIL_ARGS"); !set {
		args = []string{"-i", "-f", o.Sender}
	}
	for i := 0; i < len(messages) && err == nil; i++ {
		sendmail := c.userCommand(cmp.Or(c.env("QUILT_SENDMAIL"), "sendmail"), append(append(args, "--"), messages[i].Recipients...)...)
		sendmail.Stdin = strings.NewReader(messages[i].Text())
		if err = c.interact(sendmail); err != nil {
			err = fmt.Errorf("sent %d of %d mails: %w", i, len(messages), err)
		}
	}
	return err
}
