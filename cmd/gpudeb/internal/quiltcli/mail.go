package quiltcli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/quilt/mail"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: mailPatches, Command: &cli.Command{
		Name:  "mail",
		Usage: "turn the series, or a part of it, into a thread of mails",
		ArgsUsage: "{--mbox file|--send} [-m text] [-M file] [--prefix prefix] [--sender ...] [--from ...] [--to ...] " +
			"[--cc ...] [--bcc ...] [--subject ...] [--reply-to message] [--charset ...] [--signature file] " +
			"[first_patch [last_patch]]",
		Description: `Your editor opens on the introduction, whose header fields go into every mail. In place of the
first or last patch, - stands for that end of the series. Each patch also goes to the people in its To, Cc, Acked-by
and Signed-off-by lines.` +
			example("mail --mbox ../out.mbox --sender me@example.org --subject Fixes -m 'From the Debian package.'"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "mbox", Usage: "write the mails to `FILE`"},
			&cli.BoolFlag{Name: "send", Usage: "hand the mails to $QUILT_SENDMAIL, or else to sendmail"},
			&cli.StringFlag{Name: "m", Usage: "use `TEXT` as the introduction, and open no editor"},
			&cli.StringFlag{Name: "M", Usage: "use the text of `FILE` as the introduction, and open no editor"},
			&cli.StringFlag{Name: "prefix", Usage: "put `TEXT` in the subjects' brackets instead of \"patch\""},
			&cli.StringFlag{Name: "sender", Usage: "give this bare `ADDRESS` as the envelope's sender"},
			&cli.StringFlag{Name: "from", Usage: "put `ADDRESS` in the From field (default: the sender)"},
			&cli.StringSliceFlag{Name: "to", Usage: "send the mails to `ADDRESS`"},
			&cli.StringSliceFlag{Name: "cc", Usage: "send a copy to `ADDRESS`"},
			&cli.StringSliceFlag{Name: "bcc", Usage: "send a hidden copy to `ADDRESS`"},
			&cli.StringFlag{Name: "subject", Usage: "use `TEXT` as the introduction's subject"},
			&cli.StringFlag{Name: "reply-to", Usage: "answer the mail in `FILE`"},
			&cli.StringFlag{Name: "charset", Usage: "`NAME` the patches' character set (default: UTF-8)"},
			&cli.StringFlag{Name: "signature", Usage: "end each mail with `FILE`, or with - nothing (default: ~/.signature)"},
		},
	}})
}

func mailPatches(c *call) error {
	if c.Has("mbox") == c.Has("send") || len(c.args) > 2 || c.Has("m") && c.Has("M") {
		return errUsage
	}
	options, err := c.mailOptions()
	if err != nil {
		return err
	}
	text, err := readOptional(c.Value("M"))
	if err != nil {
		return err
	}
	letters, err := c.letters()
	if err != nil {
		return err
	}
	deliver := func(introduction []byte) error { return c.deliver(options, string(introduction), letters) }
	draft := []byte(mail.Template(options, cmp.Or(c.Value("m"), text)))
	if c.Has("m") || c.Has("M") {
		return deliver(draft)
	}
	return c.editText("introduction", draft, deliver)
}

func (c *call) mailOptions() (mail.Options, error) {
	o := mail.Options{
		Sender: c.Value("sender"), From: c.Value("from"), To: c.Values("to"), Cc: c.Values("cc"), Bcc: c.Values("bcc"),
		Prefix: c.Value("prefix"), Subject: c.Value("subject"), Charset: c.Value("charset"),
		UserAgent: "quilt/" + Version + " (gpudeb)", Now: time.Now(),
	}
	if host, _ := os.Hostname(); o.Sender == "" && strings.Contains(host, ".") && c.env("LOGNAME") != "" {
		o.Sender = c.env("LOGNAME") + "@" + host
	}
	if !strings.Contains(o.Sender, "@") || strings.ContainsAny(o.Sender, " <\t\r\n") {
		return o, c.fail(failed, "Could not determine the envelope sender address. Please use --sender.")
	}
	signature := c.Value("signature")
	if usual := filepath.Join(c.env("HOME"), ".signature"); signature == "" && exists(usual) {
		signature = usual
	} else if signature == "-" {
		signature = ""
	}
	answered, err := readOptional(c.Value("reply-to"))
	if err != nil {
		return o, err
	}
	o.ReplyTo, _ = mail.Split(answered)
	if c.Has("reply-to") && o.ReplyTo.Get("Message-ID") == "" {
		return o, c.fail(failed, "File %s has no Message-ID to reply to", c.Value("reply-to"))
	}
	o.Signature, err = readOptional(signature)
	return o, err
}

// readOptional reads a file, if one is named.
func readOptional(name string) (string, error) {
	if name == "" {
		return "", nil
	}
	data, err := files.Read(files.Disk, name, limits.File)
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
	ends := []string{names[0], names[len(names)-1]}
	for i, given := range c.args {
		if given == "-" {
			continue
		}
		ends[i], err = anyPatch(c, given)
		if err != nil {
			return nil, err
		}
		if len(c.args) == 1 {
			ends[1] = ends[0]
		}
	}
	names, err = c.span(ends[0], ends[1])
	if err != nil {
		return nil, err
	}
	letters := make([]mail.Letter, len(names))
	for i, name := range names {
		letters[i], err = c.letter(name)
		if err != nil {
			return nil, err
		}
	}
	return letters, mail.Check(letters)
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
	if file := c.Value("mbox"); c.Has("mbox") {
		if !filepath.IsAbs(file) {
			file = filepath.Join(c.startDir, file)
		}
		return os.WriteFile(file, mail.Mbox(o.Sender, messages), 0o666)
	}
	if len(messages[0].Recipients) == 0 {
		return c.fail(failed, "The introduction has no recipient. Please use --to.")
	}
	args, err := c.words("QUILT_SENDMAIL_ARGS")
	if err != nil {
		return err
	}
	if _, set := c.lookup("QUILT_SENDMAIL_ARGS"); !set {
		args = []string{"-i", "-f", o.Sender}
	}
	program := cmp.Or(c.env("QUILT_SENDMAIL"), "sendmail")
	for i, message := range messages {
		sendmail := c.userCommand(program, slices.Concat(args, []string{"--"}, message.Recipients)...)
		sendmail.Stdin = strings.NewReader(message.Text())
		if err := c.interact(sendmail); err != nil {
			return fmt.Errorf("sent %d of %d mails: %w", i, len(messages), err)
		}
	}
	return nil
}
