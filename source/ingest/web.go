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
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/redact"
)

// site is what a URL's form says about it. Hosts do not matter, since anyone can run these programs.
type site struct {
	page    string // the URL without credentials
	raw     *url.URL
	commit  string // the URL of a commit's page, up to its id
	project string
	request string
}

var (
	forgePath = lazyRegexp(`^(/.+?/.+?)/(?:(commit)/([0-9a-fA-F]{4,64})|` +
		`(pulls?|merge_requests)/(\d+)(?:/(?:commits|changes)/([0-9a-f]{4,64})|/[a-z]+)?|(compare)/(.+?))(?:\.patch|\.diff)?/?$`)
	cgitPath = lazyRegexp(`^(.*?)/(?:commit|patch|diff|rawdiff)(/.*)?$`)
)

func recognise(address *url.URL) site {
	query, _ := url.ParseQuery(strings.ReplaceAll(address.RawQuery, ";", "&"))
	s := site{page: redact.Text(address.String())}
	root := address.Scheme + "://" + address.Host
	rawAt := func(path, query string) *url.URL {
		return &url.URL{Scheme: address.Scheme, User: address.User, Host: address.Host, Path: path, RawQuery: query}
	}
	if m := forgePath().FindStringSubmatch(address.Path); m != nil { // GitHub and GitLab
		s.project, s.commit = root+m[1], root+m[1]+"/commit/"
		what := m[4] + "/" + m[5]
		if m[4] != "" {
			s.request = s.project + "/" + what
		}
		if id := cmp.Or(m[3], m[6], query.Get("commit_id")); id != "" {
			what = "commit/" + id
		} else if m[7] != "" {
			what = "compare/" + m[8]
		}
		s.raw = rawAt(m[1]+"/"+what+".patch", address.RawQuery)
	} else if m := cgitPath().FindStringSubmatch(address.Path); m != nil && query.Has("id") {
		query.Del("h")
		s.commit, s.raw = root+m[1]+"/commit/?id=", rawAt(m[1]+"/patch"+cmp.Or(m[2], "/"), query.Encode())
	} else if slices.Contains([]string{"commit", "commitdiff", "commitdiff_plain", "patch"}, query.Get("a")) && query.Has("h") { // gitweb
		project := ""
		if query.Has("p") {
			project = "p=" + strings.ReplaceAll(url.QueryEscape(query.Get("p")), "%2F", "/") + ";"
		}
		s.commit, s.raw = root+address.Path+"?"+project+"a=commit;h=", rawAt(address.Path, project+"a=patch;h="+url.QueryEscape(query.Get("h")))
	}
	return s
}

// readURL prefers the site's raw form of a commit, which is exact, to the page that shows it.
func readURL(ctx context.Context, source string, options Options) (*Found, error) {
	address, err := url.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("cannot read the URL: %w", errors.Unwrap(err))
	}
	limit := cmp.Or(options.Timeout, DefaultTimeout)
	ctx, stop := context.WithTimeout(ctx, limit)
	defer stop()
	s := recognise(address)
	options.Progress.Stepf("fetching %s", s.page)
	found, err := download(ctx, s.page, cmp.Or(s.raw, address))
	if _, refused := errors.AsType[refusal](err); s.raw != nil && (refused || finding.Is(err, tagNoPatch)) {
		found, err = download(ctx, s.page, address)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s: the download did not end within %v\n  try again, or give a longer --timeout", s.page, limit)
	} else if err != nil {
		return nil, err
	}
	for _, c := range found.Changes {
		c.Project, c.Request = s.project, s.request
		if s.commit != "" && c.Commit != "" {
			c.URL = s.commit + c.Commit
		}
		c.URL = cmp.Or(c.URL, s.page)
	}
	if name := path.Base(address.Path); s.raw == nil && len(found.Changes) == 1 {
		found.Changes[0].FileName = cmp.Or(found.Changes[0].FileName, name)
	}
	return found, nil
}

// refusal is an answer other than 200.
type refusal struct{ name, status string }

func (r refusal) Error() string {
	return fmt.Sprintf("%s: the server answered %s\n  check the URL, or save the patch and pick the file", r.name, r.status)
}

func download(ctx context.Context, name string, address *url.URL) (*Found, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "gpudeb")
	client := http.Client{CheckRedirect: checkRedirect}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, errors.Unwrap(err)) // the wrapper repeats the URL, with any token
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, refusal{name, response.Status}
	}
	if response.ContentLength > limits.File {
		return nil, limits.TooLarge("the download", limits.File).At(name, 0)
	}
	return readStream(name, response.Body)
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
