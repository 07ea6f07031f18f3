package ingest_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gpudeb/gpudeb/source/ingest"
)

// serve answers only one request, by its path and query.
func serve(t *testing.T, request, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != request {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestEachSiteIsAskedForItsRawForm(t *testing.T) {
	for _, c := range []struct{ given, fetched, body, want string }{
		{"/o/r/commit/0123456#diff-1", "/o/r/commit/0123456.patch", mail, "Origin: upstream, /o/r/commit/" + id + "\nBug: /o/r/issues/12\n"},
		{"/o/r/pull/7/files", "/o/r/pull/7.patch", mail, "/o/r/commit/" + id + "\nBug: /o/r/issues/12\nForwarded: /o/r/pull/7\n"},
		{"/o/r/pull/7/commits/0123456", "/o/r/commit/0123456.patch", mail, "/o/r/commit/" + id},
		{"/g/sub/r/-/commit/0123456", "/g/sub/r/-/commit/0123456.patch", mail, "upstream, /g/sub/r/-/commit/" + id + "\nBug: /g/sub/r/-/issues/12\n"},
		{"/g/r/-/merge_requests/7/diffs", "/g/r/-/merge_requests/7.patch", mail, "Forwarded: /g/r/-/merge_requests/7\n"},
		{"/cgit/r.git/commit/?h=main&id=0123456", "/cgit/r.git/patch/?id=0123456", mail, "upstream, /cgit/r.git/commit/?id=" + id},
		{"/cgit/r.git/commit/?id=0123456", "/cgit/r.git/commit/?id=0123456", cgitPage, "upstream, /cgit/r.git/commit/?id=" + id},
		{"/git/?p=a/r.git;a=commitdiff;h=0123456", "/git/?p=a/r.git;a=patch;h=0123456", mail, "upstream, /git/?p=a/r.git;a=commit;h=" + id},
		{"/r.git/commit/src/a.c?id=0123456", "/r.git/patch/?id=0123456", mail, "upstream, /r.git/commit/?id=" + id},
		{"/r.git/commit/src/a.c?id=0123456", "/r.git/commit/?id=0123456", cgitPage, "upstream, /r.git/commit/?id=" + id},
		{"/r.git/commit/a.c?h=fix", "/r.git/patch/?h=fix", mail, "upstream, /r.git/commit/?id=" + id},
		{"/?p=r.git;h=0123456", "/?p=r.git;a=patch;h=0123456", mail, "upstream, /?p=r.git;a=commit;h=" + id},
		{"/git/r.git/commit/0123456", "/git/r.git/patch/0123456", mail, "upstream, /git/r.git/commit/" + id},
		{"/fix?Bugzilla_api_key=secret&X-Amz-Signature=secret", "/fix?Bugzilla_api_key=secret&X-Amz-Signature=secret", diff, "other, /fix\n"},
		{"/attachment?id=3&private_token=secret", "/attachment?id=3&private_token=secret", diff, "Origin: other, /attachment?id=3\n"},
	} {
		root := serve(t, c.fetched, c.body)
		found, err := ingest.Read(t.Context(), strings.Replace(root, "//", "//user:secret@", 1)+c.given, ingest.Options{})
		if err != nil {
			t.Errorf("%s: %v", c.given, err)
			continue
		}
		header := strings.ReplaceAll(string(found.Changes[0].Header(false, time.Now()).Bytes()), root, "")
		if !strings.Contains(header, c.want) || strings.Contains(header, "secret") {
			t.Errorf("%s: want %q in\n%s", c.given, c.want, header)
		}
	}
}

func TestADownloadIsBounded(t *testing.T) {
	for want, c := range map[string]struct {
		timeout time.Duration
		handler http.HandlerFunc
	}{
		"404":       {0, http.NotFound},
		"redirects": {0, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/again", http.StatusFound) }},
		"did not end within": {50 * time.Millisecond, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, mail)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}},
		"limit of 256 MiB": {0, func(w http.ResponseWriter, _ *http.Request) {
			for chunk := make([]byte, 1<<20); ; {
				if _, err := w.Write(chunk); err != nil {
					return
				}
			}
		}},
	} {
		server := httptest.NewServer(c.handler)
		if _, err := ingest.Read(t.Context(), server.URL+"/fix", ingest.Options{Timeout: c.timeout}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
		server.Close()
	}
}

func TestADiffInAConversationIsNeverTheFix(t *testing.T) {
	for _, status := range []int{403, 404, 429, 503} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, ".patch") {
				w.WriteHeader(status)
				return
			}
			_, _ = io.WriteString(w, "<html><title>Fix it</title><p>Why not this?</p><pre>"+diff+"</pre></html>")
		}))
		for _, page := range []string{"/o/r/pull/7", "/g/r/-/merge_requests/7", "/o/r/compare/a...b", "/o/r/commit/0123456"} {
			_, err := ingest.Read(t.Context(), server.URL+page, ingest.Options{})
			if err == nil || !strings.Contains(err.Error(), "answered "+strconv.Itoa(status)) {
				t.Errorf("%s after %d: got %v", page, status, err)
			}
		}
		server.Close()
	}
}

func TestABusyServerIsAskedAgainWhenItSays(t *testing.T) {
	for wait, succeeds := range map[string]bool{"0": true, "Mon, 01 Jan 2024 00:00:00 GMT": true, "3600": false} {
		var asked atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if asked.Add(1) == 1 {
				w.Header().Set("Retry-After", wait)
				w.WriteHeader(http.StatusTooManyRequests)
			}
			_, _ = io.WriteString(w, mail)
		}))
		if _, err := ingest.Read(t.Context(), server.URL+"/o/r/pull/7", ingest.Options{}); (err == nil) != succeeds {
			t.Errorf("Retry-After %s: got %v", wait, err)
		}
		server.Close()
	}
}

func TestAnUnusableURLKeepsItsSecret(t *testing.T) {
	for _, address := range []string{"http://user:secret/x@127.0.0.1/fix", "ftp://user:secret@127.0.0.1/fix"} {
		if _, err := ingest.Read(t.Context(), address, ingest.Options{}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v", err)
		}
	}
}
