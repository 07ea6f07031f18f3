package archive

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestSuitesFollowTheCalendar(t *testing.T) {
	known := must(readSuites(time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC)))
	for name, want := range map[string]Suite{
		"stable":             {Debian, "bookworm", "12", "", true, "trixie"},
		"Bookworm":           {Debian, "bookworm", "12", "", true, "trixie"},
		"oldstable-security": {Debian, "bullseye", "11", "security", true, "bookworm"},
		"testing":            {Debian, "trixie", "13", "", false, "sid"},
		"unstable":           {Debian, "sid", "14", "", false, ""},
		"experimental":       {Debian, "experimental", "14", "", false, ""},
		"jammy-backports":    {Ubuntu, "jammy", "22.04", "backports", true, "noble"},
		"noble":              {Ubuntu, "noble", "24.04", "", true, "oracular"},
	} {
		if got, err := known.lookup(name); got != want {
			t.Errorf("%s: got %#v, %v; want %#v", name, got, err, want)
		}
	}
	for name, hint := range map[string]string{"bookwrm": "did you mean bookworm?", "trixie-backport": "did you mean backports?", "": "choose from"} {
		_, err := known.lookup(name)
		wantError(t, err, hint)
	}
}

func TestTheMirrorIsThatOfThisMachinesApt(t *testing.T) {
	etc := t.TempDir()
	for name, text := range map[string]string{
		"apt.conf": fmt.Sprintf("Dir::Etc %q;\nAcquire::http::Proxy \"http://proxy.example.org\";\nAcquire::AllowInsecureRepositories \"true\";\n", etc),
		"sources.list": "# deb http://old.example.org/debian bookworm main contrib\n" +
			"deb [signed-by=/other.gpg] http://other.example.org/apt bookworm main\ndeb http://other.example.org/debian bookworm stable\n",
		"sources.list.d/debian.sources": "Types: deb\nURIs: http://off.example.org/debian\nSuites: stable stable-updates\nComponents: main contrib\nEnabled: no\n\n" +
			"Types: deb\n# a note\nURIs: http://mirror.example.org/deb/\nSuites: stable stable-updates\nComponents: main\nSigned-By: /own.gpg\n\n" +
			"Types: deb\nURIs: http://fixes.example.org\nSuites: stable-security\nComponents: main\n",
	} {
		check(os.MkdirAll(filepath.Dir(filepath.Join(etc, name)), 0o755))
		check(os.WriteFile(filepath.Join(etc, name), []byte(text), 0o644))
	}
	t.Setenv("APT_CONFIG", filepath.Join(etc, "apt.conf"))
	client := must(New(t.Context(), Options{CacheDir: t.TempDir()}))
	target := must(client.Target(must(LookupSuite("bullseye-security"))))
	wantText(t, fmt.Sprint(target.Repositories, target.Repositories[0].Keyrings[0]),
		"[http://mirror.example.org/deb bullseye http://fixes.example.org bullseye-security]/own.gpg")
	wantText(t, target.AcquireConfig(), "Acquire::http::Proxy \"http://proxy.example.org\";\n")
	_, err := client.Target(must(LookupSuite("noble")))
	wantError(t, err, "--mirror")
}

func TestAWrongRepositoryLineIsExplained(t *testing.T) {
	for line, want := range map[string]string{
		"deb file:/x": "a suite must follow", "deb file:/x sid": "a component", "deb file:/x ./ main": "has no components",
		"deb [trusted=yes file:/x ./": "not closed", "deb /x ./": "expected an address", "": "expected an address",
	} {
		_, err := parseLine(line)
		wantError(t, err, want)
	}
	repository := must(parseLine("deb\t[ signed-by=/a%20b.gpg trusted=no ]  https://user:secret@example.org/x/ / # a note\r"))
	wantText(t, repository.Line(), "deb [trusted=no signed-by=/a%20b.gpg] https://user:secret@example.org/x /")
	wantText(t, repository.String(), "https://example.org/x /")
}

func TestOnlyAptTellsSidFromTesting(t *testing.T) {
	known := must(readSuites(time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC)))
	const mirror, sid = "deb http://mirror.example.org/debian ", "deb http://mirror.example.org/debian sid main\n"
	for _, c := range [][4]string{
		{"trixie", sid, "", "sid"},
		{"trixie", mirror + "unstable main\n" + mirror + "testing main", "", "sid"},
		{"trixie", sid + mirror + "testing main", `APT::Default-Release "testing";`, "trixie"},
		{"trixie", "deb http://other.example.org/apt unstable main\n" + mirror + "trixie main", "", "trixie"},
		{"bookworm", sid, "", "bookworm"},
	} {
		etc := t.TempDir()
		check(os.WriteFile(etc+"/sources.list", []byte(c[1]), 0o644))
		check(os.WriteFile(etc+"/test.conf", fmt.Appendf(nil, "Dir::Etc %q;\n%s\n", etc, c[2]), 0o644))
		t.Setenv("APT_CONFIG", etc+"/test.conf")
		wantText(t, must(known.running("ID=debian\nVERSION_CODENAME="+c[0]+"\n")).Codename, c[3])
	}
}
