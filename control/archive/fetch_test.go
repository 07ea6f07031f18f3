package archive

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/testrepo"
)

// server serves the fixture's mirror over HTTP, without any proxy of this machine.
type server struct {
	*httptest.Server
	releases atomic.Int64 // how often bookworm's Release file was asked for
	down     atomic.Bool
	password string
	serving  func() // if set, it is called for each request that has the password
}

func (f *fixture) serve() *server {
	s := new(server)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/bookworm/InRelease") {
			s.releases.Add(1)
		}
		if _, password, _ := r.BasicAuth(); password != s.password {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		if s.serving != nil {
			s.serving()
		}
		if s.down.Load() {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		r.Header.Del("If-Modified-Since") // the tests change files within a second
		r.Header.Del("Range")
		http.FileServer(http.Dir(f.dir)).ServeHTTP(w, r)
	}))
	f.Cleanup(s.Close)
	config := must(testrepo.AptConfig(f.dir))
	check(os.WriteFile(config, append(must(os.ReadFile(config)), "Acquire::http::Proxy \"DIRECT\";\nAcquire::Retries \"0\";\n"...), 0o644))
	f.Setenv("APT_CONFIG", config)
	f.Mirror = "[trusted=yes] " + s.URL
	return s
}

func (f *fixture) age() {
	for _, path := range must(filepath.Glob(filepath.Join(f.CacheDir, "indexes/*/table"))) {
		check(os.Chtimes(path, time.Time{}, time.Now().Add(-maxIndexAge)))
	}
}

func (f *fixture) versionOfA() string {
	target := f.target("bookworm")
	found := listed(must(target.Index(f.Context())).Lookup("a"))
	for _, warning := range target.Warnings() {
		found += "; " + warning.Tag
	}
	return found
}

func TestAnIndexIsFetchedOnceAndRenewedWhenStale(t *testing.T) {
	f := newFixture(t, "a 1")
	s := f.serve()
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() { wantText(t, f.versionOfA(), "a 1") })
	}
	runs.Wait()
	f.write("bookworm", paragraphs("a 2"))
	if wantText(t, f.versionOfA(), "a 1"); s.releases.Load() != 1 {
		t.Errorf("fetched %d times", s.releases.Load())
	}
	f.age()
	wantText(t, f.versionOfA(), "a 2")
	f.write("bookworm", paragraphs("a 3"))
	f.Refresh = true
	wantText(t, f.versionOfA(), "a 3")
}

func TestACachedIndexServesWhileTheMirrorIsDown(t *testing.T) {
	f := newFixture(t, "a 1")
	s := f.serve()
	f.versionOfA()
	f.age()
	s.down.Store(true)
	f.Offline = true
	wantText(t, f.versionOfA(), "a 1")
	_, err := f.target("trixie").Index(t.Context())
	wantError(t, err, "without --offline")

	f.Offline = false
	for range 2 {
		wantText(t, f.versionOfA(), "a 1; index-stale")
	}
	if s.releases.Load() != 2 {
		t.Errorf("asked the mirror %d times, want once more after the first", s.releases.Load())
	}
	_, err = f.target("trixie").Index(t.Context())
	wantError(t, err, "503")
}

func TestDamageToAnyCachedFileIsNoticed(t *testing.T) {
	f := newFixture(t, "a 1; Deb: yes; Depends: b", "b 1")
	f.serve()
	dir := filepath.Join(f.CacheDir, "debs")
	use := func() {
		solution := must(f.solve("bookworm", "a", ""))
		wantText(t, listed(solution.Install), "b 1, a 1")
		file := solution.Install[1].File
		check(f.target("bookworm").Download(t.Context(), []File{file}, dir, nil))
		wantText(t, string(must(os.ReadFile(filepath.Join(dir, file.Name)))), string(must(os.ReadFile(filepath.Join(f.dir, "pool", file.Name)))))
	}
	use()
	for _, pattern := range []string{"indexes/*/table", "indexes/*/lists/*_Packages*", "solutions/*", "debs/*"} {
		paths := must(filepath.Glob(filepath.Join(f.CacheDir, pattern)))
		if len(paths) == 0 {
			t.Fatalf("the cache has no %s", pattern)
		}
		for _, path := range paths { // the size and the form stay as they are
			check(os.WriteFile(path, bytes.ReplaceAll(must(os.ReadFile(path)), []byte("1"), []byte("2")), 0o644))
		}
		if strings.Contains(pattern, "lists") {
			f.age()
		}
		use()
	}
}

func TestAReplacedFileRenewsTheIndex(t *testing.T) {
	f := newFixture(t, "a 1; Deb: yes")
	f.serve()
	for _, replacement := range []string{"Section: x", "Section: " + strings.Repeat("longer", 5000), "Section: y"} {
		download := func() error {
			target := f.target("bookworm")
			return target.Download(t.Context(), []File{must(target.Index(t.Context())).Lookup("a")[0].File}, t.TempDir(), nil)
		}
		check(download())
		f.write("bookworm", paragraphs("a 1; Deb: yes; "+replacement))
		if err := download(); !errors.Is(err, ErrGone) {
			t.Fatalf("got %v, want ErrGone", err)
		}
		check(download())
	}
}

func TestAPasswordReachesOnlyTheServer(t *testing.T) {
	f := newFixture(t, "a 1; Deb: yes", "gone 1")
	s := f.serve()
	s.password = "S3CRET^{PW}"
	address := strings.Replace(s.URL, "://", "://S3CRET-user:"+s.password+"@", 1)
	f.Mirror = "[trusted=yes] " + address
	target := f.target("bookworm")
	index := must(target.Index(t.Context()))
	check(target.Download(t.Context(), []File{index.Lookup("a")[0].File}, t.TempDir(), nil))
	shown := []any{must(f.solve("bookworm", "a", "")).Install[0].File, target.Repositories}
	shown = append(shown, target.Download(t.Context(), []File{index.Lookup("gone")[0].File}, t.TempDir(), nil))
	_, err := f.target("trixie").Index(t.Context())
	s.down.Store(true)
	target = f.target("bookworm")
	must(target.Index(t.Context()))
	shown = append(shown, err, target.Warnings()[0])

	for _, line := range []string{address, "deb [" + address + " ./", "deb http://u:S3CRET S3CRET@host sid main", "deb http://u:S3CRET#x@host ./"} {
		_, err = New(t.Context(), Options{CacheDir: f.CacheDir, ExtraRepositories: []string{line}})
		_, mirrorErr := parseMirror(line + " more")
		shown = append(shown, err.Error(), mirrorErr.Error())
	}
	for _, entry := range must(files.List(f.CacheDir, nil)) {
		content, _ := os.ReadFile(filepath.Join(f.CacheDir, entry.Path))
		shown = append(shown, entry.Path+": "+string(content))
	}
	for _, value := range shown {
		if text := fmt.Sprint(value); strings.Contains(text, "S3CRET") {
			t.Errorf("the secret is in %.300s", text)
		}
	}
}

func TestAPasswordIsInNoCommandLine(t *testing.T) {
	f := newFixture(t, "g++ 1~a; Deb: yes")
	s := f.serve()
	s.password = "S3CRET @%" // auth.conf could not hold it
	f.Mirror = "[trusted=yes] " + strings.Replace(s.URL, "://", "://user:S3CRET%20%40%25@", 1)
	var sawDownload atomic.Bool
	s.serving = func() {
		for _, path := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
			if line, _ := os.ReadFile(path); bytes.Contains(line, []byte(f.CacheDir)) {
				sawDownload.Store(sawDownload.Load() || bytes.Contains(line, []byte("download-file")))
				if bytes.Contains(line, []byte("S3CRET")) {
					t.Errorf("the secret is in %q", line)
				}
			}
		}
	}
	target := f.target("bookworm")
	file := must(target.Index(t.Context())).Lookup("g++")[0].File
	check(target.Download(t.Context(), []File{file}, t.TempDir(), nil))
	if !sawDownload.Load() {
		t.Error("the download's command line was not seen")
	}
}

func TestAKeyThatReliesOnSHA1IsNamedAsTheCause(t *testing.T) {
	const stderr = "W: OpenPGP signature verification failed: because: SHA1 is not considered secure since 2026-02-01\n" +
		"E: The repository 'https://example.org InRelease' is not signed.\n"
	err := cachedIndex{}.explain(stderr, false)
	if wantError(t, err, "key relies on SHA-1"); strings.Contains(err.Error(), "--extra-repository-key") {
		t.Error(err)
	}
}

func TestMissingPocketsAreNoFailureButAMissingSuiteIs(t *testing.T) {
	f := newFixture(t)
	f.write("bookworm-backports", "Source: s\nVersion: 2~bpo", "Source: s\nVersion: 3\nExtra-Source-Only: yes")
	f.serve()
	target := f.target("bookworm")
	if found := must(target.Sources(t.Context())).Lookup("s"); len(found) != 1 || found[0].Suite != "bookworm-backports" {
		t.Errorf("found %v", found)
	}
	if must(target.NextSources(t.Context())); len(target.Warnings()) > 0 {
		t.Error(target.Warnings())
	}
	_, err := target.FindSource(t.Context(), "s", must(LookupSuite("trixie")))
	wantError(t, err, "there is no repository at")
}

func TestOnlyASignedIndexIsAccepted(t *testing.T) {
	f := newFixture(t, "a 1")
	f.serve()
	f.Mirror = strings.TrimPrefix(f.Mirror, "[trusted=yes] ")
	_, err := f.target("bookworm").Index(t.Context())
	wantError(t, err, "is not signed")

	home, suite := t.TempDir(), filepath.Join(f.dir, "dists/bookworm")
	t.Cleanup(func() { _ = exec.Command("gpgconf", "--homedir", home, "--kill", "gpg-agent").Run() })
	gpg := func(args ...string) []byte {
		return must(exec.Command("gpg", append([]string{"--homedir", home, "--batch", "--passphrase", ""}, args...)...).Output())
	}
	gpg("--quick-generate-key", "Test Archive <test@example.org>", "ed25519")
	gpg("--output", suite+"/InRelease", "--clearsign", suite+"/Release")
	_, err = f.target("bookworm").Index(t.Context())
	wantError(t, err, "--extra-repository-key")

	f.ExtraKeys = []string{filepath.Join(home, "key")}
	for _, key := range []string{string(gpg("--export")), "\ufeff" + strings.ReplaceAll(string(gpg("--armor", "--export")), "\n", "\r\n")} {
		check(os.WriteFile(f.ExtraKeys[0], []byte(key), 0o644))
		wantText(t, f.versionOfA(), "a 1")
	}
	check(os.RemoveAll(f.CacheDir))
	packages := suite + "/main/binary-amd64/Packages"
	check(os.WriteFile(packages, []byte(strings.Replace(string(must(os.ReadFile(packages))), "Version: 1", "Version: 2", 1)), 0o644))
	_, err = f.target("bookworm").Index(t.Context())
	wantError(t, err, "Hash Sum mismatch")
}

func TestADownloadIsVerified(t *testing.T) {
	f := newFixture(t, "a 1+b~1; Deb: yes", "gone 1")
	f.serve()
	target, dir := f.target("bookworm"), t.TempDir()
	index := must(target.Index(t.Context()))
	download := func(file File) error { return target.Download(t.Context(), []File{file}, dir, nil) }
	good := index.Lookup("a")[0].File
	wrong, outside := good, good
	wrong.SHA256, outside.Name = strings.Repeat("0", 64), "../a.deb"
	wantError(t, download(wrong), "Hash Sum mismatch")
	wantError(t, download(outside), "not a plain file name")
	if err := download(index.Lookup("gone")[0].File); !errors.Is(err, ErrGone) {
		t.Errorf("got %v, want ErrGone", err)
	}
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("failed downloads left %v", left)
	}

	// What arrived beside a failure is kept.
	wantError(t, target.Download(t.Context(), []File{good, index.Lookup("gone")[0].File}, dir, nil), "404")
	if left := must(os.ReadDir(dir)); len(left) != 1 {
		t.Errorf("the directory holds %v", left)
	}
	wantText(t, string(must(os.ReadFile(filepath.Join(dir, good.Name)))), string(must(os.ReadFile(filepath.Join(f.dir, "pool", good.Name)))))
}

func TestAFileThatIsGoneRenewsTheIndex(t *testing.T) {
	f := newFixture(t, "a 1")
	f.serve()
	target := f.target("bookworm")
	file := must(target.Index(t.Context())).Lookup("a")[0].File
	f.write("bookworm", paragraphs("a 2"))
	wantError(t, target.Download(t.Context(), []File{file}, t.TempDir(), nil), "run again")
	target.Reload()
	wantText(t, listed(must(target.Index(t.Context())).Lookup("a")), "a 2")
}

// Debian's cloud images name their mirror in this way.
func TestAListOfMirrorsServesAsTheMirror(t *testing.T) {
	f := newFixture(t, "a 1; Deb: yes")
	list := filepath.Join(t.TempDir(), "debian.list")
	check(os.WriteFile(list, []byte(f.serve().URL+"\n"), 0o644))
	f.Mirror = "[trusted=yes] mirror+file://" + list
	target := f.target("bookworm")
	must(target.Sources(t.Context()))
	check(target.Download(t.Context(), []File{must(target.Index(t.Context())).Lookup("a")[0].File}, t.TempDir(), nil))
	if warnings := target.Warnings(); len(warnings) > 0 {
		t.Error(warnings)
	}
}

func TestAnUnknownSourceGetsAHint(t *testing.T) {
	f := newFixture(t)
	f.write("trixie", "Source: rocfft\nBinary: librocfft0,\n librocfft-dev")
	for name, hint := range map[string]string{"librocfft-dev": "its source is rocfft/trixie", "rocft": "did you mean rocfft/trixie?"} {
		_, err := f.target("bookworm").FindSource(t.Context(), name, must(LookupSuite("trixie")))
		wantError(t, err, hint)
	}
}
