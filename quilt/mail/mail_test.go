package mail_test

import (
	"fmt"
	netmail "net/mail"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt/mail"
)

func thread(header string) ([]mail.Message, error) {
	options := mail.Options{Sender: "me@example.org", To: []string{"list@example.org"}, Subject: "Fixes"}
	letter := mail.NewLetter("p", &patches.Patch{Header: []byte(header)}, "me")
	return mail.Thread(options, mail.Template(options, "Hello."), []mail.Letter{letter})
}

func Example() {
	messages, _ := thread("Subject: [PATCH] Find libdevice\n\nAcked-by: Test Reviewer <reviewer@example.org>\n")
	for _, m := range messages {
		fmt.Println(m.Header.Get("Subject"), m.Recipients)
	}
	// Output:
	// [patch 0/1] Fixes [list@example.org]
	// [patch 1/1] Find libdevice [list@example.org reviewer@example.org]
}

// FuzzHeader checks that no patch's header can break a mail's, or add a field to it.
func FuzzHeader(f *testing.F) {
	f.Add("Subject: a\n b\nCc: Tëst, Reviewer <a@example.org>\n")
	f.Add("DESC\nSubject\rBcc: a@example.org\nEDESC\n")
	f.Fuzz(func(t *testing.T, header string) {
		messages, err := thread(header)
		if err != nil {
			return
		}
		parsed, err := netmail.ReadMessage(strings.NewReader(messages[1].Text()))
		if err != nil || len(parsed.Header) != len(messages[1].Header) {
			t.Errorf("%v in\n%s", err, messages[1].Text())
		}
	})
}
