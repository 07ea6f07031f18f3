package ingest

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/patches/dep3"
)

var (
	// diffLike lines would be applied by GNU patch even when they are indented in a description.
	diffLike = memo.Regexp(`(?m)^([ \tX]*(?:diff -|Index: |--- |\+\+\+ |\*\*\* |@@ -))`)
	// hunkLike lines in a header that is otherwise kept would be applied too, or make dpkg-source refuse the patch.
	hunkLike        = memo.Regexp(`(?m)^(?:--- |\+\+\+ |[ \tX]*@@ -)`)
	paddedSeparator = memo.Regexp(`(?m)^---[ \t]+(\r?)$`)
	bugLine         = memo.Regexp(`(?im)^(?:bug[\w-]*|issue|fix(?:es|ed)?|close[sd]?|resolve[sd]?)\b:? .*|` +
		`\b(?:fix(?:es|ed)?|close[sd]?|resolve[sd]?):? (?:issue |bug )?(?:#\d|http).*`)
	bugLink = memo.Regexp(`https?://[^\s<>()\]]+|(?:^|[ (])#\d+\b`)
)

// Header returns the change's DEP-3 header: its own, completed, or else one written from what its source says.
// An adapted change is marked as a backport. Today dates a change that has no date.
func (c *Change) Header(adapted bool, today time.Time) *dep3.Header {
	own := paddedSeparator().ReplaceAll(c.OwnHeader, []byte("---$1"))
	if hunkLike().Match(own) {
		own = diffLike().ReplaceAll(own, []byte("> $1"))
	}
	h := dep3.Parse(own)
	h.MoveUp()
	add := func(name, value string) {
		if value != "" && h.Get(name) == "" {
			h.Set(name, value)
		}
	}
	if summary, _ := h.Description(); summary == "" || c.Subject != "" {
		description := cmp.Or(c.Subject, c.FileName, "Change from "+c.Source) + "\n" + c.Body
		add(dep3.Description, diffLike().ReplaceAllString(description, "> $1"))
	}
	add(dep3.Author, c.Author)
	if origin := c.origin(); origin != "other" || h.Get(dep3.Author) == "" {
		add(dep3.Origin, origin)
	}
	if category, place := dep3.SplitOrigin(h.Get(dep3.Origin)); adapted && category != "vendor" {
		h.Set(dep3.Origin, strings.TrimSuffix("backport, "+place, ", "))
	}
	for _, link := range c.bugs() {
		if name := bugField(link); !slices.Contains(h.All(name), link) {
			h.Add(name, link)
		}
	}
	add(dep3.Forwarded, c.Request)
	if len(c.OwnHeader) == 0 || !c.Date.IsZero() {
		add(dep3.LastUpdate, cmp.Or(c.Date, today).Format(time.DateOnly))
	}
	return h
}

func (c *Change) origin() string {
	switch {
	case c.Commit != "":
		return "upstream, " + cmp.Or(c.URL, "commit:"+c.Commit)
	case c.URL != "":
		return "other, " + c.URL
	}
	return "other"
}

// bugs returns the reports that the message says it fixes. A bare "(#12)" is a pull request, not one of them.
func (c *Change) bugs() []string {
	const most = 20
	var links []string
	for _, line := range bugLine().FindAllString(c.Subject+"\n"+c.Body, most) {
		for _, link := range bugLink().FindAllString(line, most) {
			link = strings.TrimRight(strings.TrimPrefix(link, " "), ".,;")
			switch {
			case link[0] == '#' && c.Project != "":
				links = append(links, c.Project+"/issues/"+link[1:])
			case link[0] == 'h' && !strings.Contains(link, "/commit") && !strings.Contains(link, "/pull/"):
				links = append(links, link)
			}
		}
	}
	return links
}

func bugField(link string) string {
	switch {
	case strings.Contains(link, "//bugs.debian.org/"):
		return dep3.BugDebian
	case strings.Contains(link, "launchpad.net/ubuntu/"), strings.Contains(link, "launchpad.net/bugs/"):
		return "Bug-Ubuntu"
	}
	return dep3.Bug
}
