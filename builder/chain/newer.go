package chain

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// askedFor returns the newer versions of its build dependencies that a failed build's error asks for. A packaging
// often leaves out the bounds that its own suite meets, and then no index can show that need.
func askedFor(ctx context.Context, job *plan.Job, excerpt []string) (bounds []relation.Relation) {
	later, _ := job.Target.NextSources(ctx) // without that index nothing newer is known
	if later == nil {
		return nil
	}
	words, direct := prose(excerpt), job.Depends.Relations()
	for _, p := range job.Solution.Install {
		newer := later.Lookup(p.Source)
		if len(newer) == 0 || !slices.ContainsFunc(direct, func(r relation.Relation) bool { return r.Name == p.Name }) {
			continue
		}
		if version := versionAsked(words, p, newer[0].Version); version != "" {
			bounds = append(bounds, relation.Relation{Name: p.Name, Op: ">=", Version: dsc.Epoch(p.Version) + version})
		}
	}
	return bounds
}

var (
	notProse    = memo.Regexp(`/|^-|\w\.[a-z]`) // paths, options and files' names
	toolsPrefix = memo.Regexp(`\S+ (error|warning) at `)
	demand      = memo.Regexp(`version|requir|need|>=|at least`)
	versionWord = memo.Regexp(`(?:^|[^\w.])v?(\d+(?:\.\d+)+)`)
)

// prose returns the words of an error that are meant for people, in lower case.
func prose(lines []string) []string {
	text := toolsPrefix().ReplaceAllString(strings.ToLower(strings.Join(lines, " ")), "")
	return slices.DeleteFunc(strings.Fields(text), notProse().MatchString)
}

// versionAsked returns the version that is demanded near a package's name, if it is above the package's and the later
// suite's source meets it. Otherwise it returns "".
func versionAsked(words []string, p *archive.Package, later string) (asked string) {
	const near = 12 // words
	has := dsc.UpstreamVersion(p.Version)
	for i, word := range words {
		around := strings.Join(words[max(0, i-near):min(len(words), i+near+1)], " ")
		if !names(word, p) || !demand().MatchString(around) {
			continue
		}
		for _, match := range versionWord().FindAllStringSubmatch(around, -1) {
			if relation.CompareVersions(match[1], has) > 0 &&
				relation.CompareVersions(match[1], dsc.UpstreamVersion(later)) <= 0 {
				has, asked = match[1], match[1]
			}
		}
	}
	return asked
}

// names reports whether a word has what upstream would call the package, as tsl::robin_map has robin-map-dev's name.
func names(word string, p *archive.Package) bool {
	bare := strings.TrimPrefix(strings.TrimSuffix(p.Name, "-dev"), "python3-")
	return slices.ContainsFunc([]string{p.Source, bare, strings.TrimPrefix(bare, "lib")}, func(name string) bool {
		return strings.Contains(delimited(word), delimited(name))
	})
}

func delimited(text string) string {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return "-" + strings.Join(strings.FieldsFunc(text, isSeparator), "-") + "-"
}
