package redact

import (
	"strings"
	"testing"
)

func TestSecretsGo(t *testing.T) {
	for text, want := range map[string]string{
		"deb [trusted=yes] http://me:S3^|{%<CRET@host:81/ ./":     "deb [trusted=yes] http://host:81/ ./",
		"https://TOKEN@host/a@b":                                  "https://host/a@b",
		"tor+https://me@example.org:p@ss?#@host/x":                "tor+https://host/x",
		"http://me:with/slash@host/x":                             "http://host/x",
		"http://me:[1/2]@[::1]:80/x":                              "http://[::1]:80/x",
		`"deb http://me:two words@host ./"`:                       `"deb http://host ./"`,
		`Get "https://h/f?api_key=S&id=12&X-Amz-Signature=S": no`: `Get "https://h/f?id=12": no`,
		"https://h/?key=S;p=x.git;a=commit;h=abc#access_token=S":  "https://h/?p=x.git;a=commit;h=abc",
		"https://h/paste?S3CRET#S3CRET, and ftp://a:b@c":          "https://h/paste, and ftp://c",
	} {
		if got := Text(text); got != want || !Holds(text) {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestHarmlessTextStays(t *testing.T) {
	for _, text := range []string{
		"https://bugs.debian.org/cgi-bin/bugreport.cgi?att=1;bug=1000;filename=a.patch;msg=5#10",
		"https://github.com/a/b/pull/1#issuecomment-12",
		"https://lore.kernel.org/all/20240101-1-me@example.org/",
		"see http://host:8080/ or http://host:8080, or ask me@example.org",
		"http://host: ask me@example.org",
		"have you tried https://example.org/?",
		"file:///srv/a@b",
	} {
		if Holds(text) {
			t.Errorf("%s became %s", text, Text(text))
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("E: failed", "a^b@", "path")
	f.Fuzz(func(t *testing.T, before, password, path string) {
		if Holds(Text(before + password + path)) {
			t.Errorf("a second pass changed %q", Text(before+password+path))
		}
		if strings.Contains(before+path, "MARK") || strings.ContainsAny(password, "/ \t\n\f\r") ||
			strings.ContainsAny(path, " \t\n\f\r") {
			return
		}
		text := before + "\nhttp://me:MARK" + password + "MARK@host/" + path + "?key=MARK"
		if clean := Text(text); strings.Contains(clean, "MARK") {
			t.Errorf("%q became %q", text, clean)
		}
	})
}
