package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/redact"
	"github.com/gpudeb/gpudeb/progress"
)

// site is what a URL's form says about it. Hosts do not matter, since anyone can run these programs.
type site struct {
	raw     *url.URL // the exact form of what the URL shows
	page    *url.URL // a page that shows the whole of one commit, for a site that withholds the raw form
	commit  string   // the URL of a commit's page, up to its id
	project string
	request string
}

var (
	gitwebPath = memo.Regexp(`^(.*\.git)/(?:commit|commitdiff|commitdiff_plain|patch)/([0-9a-fA-F]{4,64})(?:[:/].*)?$`)
	forgePath  = memo.Regexp(`^(/.+?/.+?)/(?:commit/([0-9a-fA-F]{4,64})|(compare/.+?)|` +
		`((?:pulls?|merge_requests)/\d+)(?:/(?:commits|changes)/([0-9a-f]{4,64})|/[a-z]+)?)(?:\.patch|\.diff)?/?$`)
	cgitPath = memo.Regexp(`^(.*?)/(?:commit|patch|diff|rawdiff)(?:/.*)?$`)
)

func recognise(address *url.URL) (s site) {
	query, _ := url.ParseQuery(strings.ReplaceAll(address.RawQuery, ";", "&"))
	root := address.Scheme + "://" + address.Host
	at := func(path, query string) *url.URL {
		return &url.URL{Scheme: address.Scheme, User: address.User, Host: address.Host, Path: path, RawQuery: query}
	}
	gitweb, forge := gitwebPath().FindStringSubmatch(address.Path), forgePath().FindStringSubmatch(address.Path)
	cgit := cgitPath().FindStringSubmatch(address.Path)
	showsCommit := slices.Contains([]string{"commit", "commitdiff", "commitdiff_plain", "patch"}, query.Get("a")) ||
		!query.Has("a") && query.Has("p")
	switch {
	case gitweb != nil:
		s.commit = root + gitweb[1] + "/commit/"
		s.raw = at(gitweb[1]+"/patch/"+gitweb[2], address.RawQuery)
		s.page = at(gitweb[1]+"/commitdiff/"+gitweb[2], address.RawQuery)
	case forge != nil: // GitHub, GitLab and Gitea
		project, what := forge[1], cmp.Or(forge[3], forge[4])
		s.project, s.commit = root+project, root+project+"/commit/"
		if forge[4] != "" {
			s.request = s.project + "/" + forge[4]
		}
		if id := cmp.Or(forge[2], forge[5], query.Get("commit_id")); id != "" {
			what = "commit/" + id
			s.page = at(project+"/"+what, address.RawQuery)
		}
		s.raw = at(project+"/"+what+".patch", address.RawQuery)
	case showsCommit && query.Has("h"): // gitweb
		project := ""
		if query.Has("p") {
			project = "p=" + strings.ReplaceAll(url.QueryEscape(query.Get("p")), "%2F", "/") + ";"
		}
		id := url.QueryEscape(query.Get("h"))
		s.commit = root + address.Path + "?" + project + "a=commit;h="
		s.raw, s.page = at(address.Path, project+"a=patch;h="+id), at(address.Path, project+"a=commitdiff;h="+id)
	case cgit != nil && (query.Has("id") || query.Has("h")):
		// A path would limit the commit to one file. cgit adds one to each link in a file's log.
		if query.Has("id") {
			query.Del("h")
		}
		s.commit = root + cgit[1] + "/commit/?id="
		s.raw, s.page = at(cgit[1]+"/patch/", query.Encode()), at(cgit[1]+"/commit/", query.Encode())
	}
	return s
}

func readURL(ctx context.Context, source string, options Options) (*Found, error) {
	address, err := url.Parse(source)
	if err != nil { // which may quote a password
		return nil, fmt.Errorf("%s is not a valid URL\n  write odd characters in a password as %%XX", redact.Text(source))
	}
	limit := cmp.Or(options.Timeout, DefaultTimeout)
	ctx, stop := context.WithTimeout(ctx, limit)
	defer stop()
	s, d := recognise(address), downloader{redact.Text(address.String()), options.Progress}
	d.progress.Stepf("fetching %s", d.name)
	found, err := d.read(ctx, cmp.Or(s.raw, address))
	if s.page != nil && isWithheld(err) {
		found, err = d.readPage(ctx, s.page, err)
	}
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, fmt.Errorf("%s: the download did not end within %v\n  try again, or give a longer --timeout",
			d.name, limit)
	case s.raw != nil && finding.Is(err, tagNoPatch):
		return nil, finding.Errorf(tagNoPatch, "the site gives no patch for this").At(d.name, 0).
			Remedyf("clone the repository, and pick from it with --repo")
	case err != nil:
		return nil, err
	}
	for _, c := range found.Changes {
		c.Project, c.Request = s.project, s.request
		if s.commit != "" && c.Commit != "" {
			c.URL = s.commit + c.Commit
		}
		c.URL = cmp.Or(c.URL, d.name)
	}
	if s.raw == nil && len(found.Changes) == 1 {
		found.Changes[0].FileName = cmp.Or(found.Changes[0].FileName, path.Base(address.Path))
	}
	return found, nil
}

// refusal is an answer other than 200.
type refusal struct {
	name, status string
	busy         bool // the same request may succeed later
}

func (r refusal) Error() string {
	advice := "check the URL"
	if r.busy {
		advice = "try again later"
	}
	return fmt.Sprintf("%s: the server answered %s\n  %s, or pick from a saved patch or a clone", r.name, r.status, advice)
}

// isWithheld reports whether err says that a site does not offer a form at all.
func isWithheld(err error) bool {
	r, refused := errors.AsType[refusal](err)
	return refused && !r.busy || finding.Is(err, tagNoPatch)
}

// downloader fetches the forms of one source, which messages call name.
type downloader struct {
	name     string
	progress progress.Sink
}

// readPage takes a commit from its page, or else returns why there is no raw form. A diff that the page does not
// show as a commit's is somebody's comment.
func (d downloader) readPage(ctx context.Context, page *url.URL, why error) (*Found, error) {
	found, err := d.read(ctx, page)
	switch {
	case err != nil && !isWithheld(err):
		return nil, err
	case err != nil || found.Changes[0].Commit == "":
		return nil, why
	}
	note := finding.Infof("read-from-page", "the site gives no raw patch, so the commit was read from its page")
	found.Notes = append(found.Notes, note.At(d.name, 0))
	return found, nil
}

func (d downloader) read(ctx context.Context, address *url.URL) (*Found, error) {
	response, err := d.get(ctx, address)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.ContentLength > limits.File {
		return nil, limits.TooLarge("the download", limits.File).At(d.name, 0)
	}
	return readStream(d.name, response.Body)
}

// get asks a busy server again when it says to, if there is time for that.
func (d downloader) get(ctx context.Context, address *url.URL) (*http.Response, error) {
	const mostTries = 3
	request := &http.Request{Method: http.MethodGet, URL: address, Header: http.Header{"User-Agent": {"gpudeb"}}}
	client := http.Client{CheckRedirect: checkRedirect}
	for try := 1; ; try++ {
		response, err := client.Do(request.WithContext(ctx))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.name, errors.Unwrap(err)) // the wrapper repeats the URL, with any token
		}
		if response.StatusCode == http.StatusOK {
			return response, nil
		}
		_ = response.Body.Close()
		when := retryTime(response.Header.Get("Retry-After"))
		busy := response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= 500 || !when.IsZero()
		if deadline, _ := ctx.Deadline(); when.IsZero() || when.After(deadline) || try == mostTries {
			return nil, refusal{d.name, response.Status, busy}
		}
		d.progress.Stepf("the server answered %s; waiting as it asks", response.Status)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Until(when)):
		}
	}
}

// retryTime reads a Retry-After field, or returns the zero time.
func retryTime(value string) time.Time {
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Now().Add(time.Duration(seconds) * time.Second)
	}
	when, _ := http.ParseTime(value)
	return when
}

func checkRedirect(next *http.Request, before []*http.Request) error {
	const maxRedirects = 10
	switch {
	case len(before) > maxRedirects:
		return fmt.Errorf("more than %d redirects", maxRedirects)
	case before[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("refused a redirect from https to plain http")
	}
	return nil
}
