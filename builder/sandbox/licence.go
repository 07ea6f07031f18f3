package sandbox

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/tool"
	"golang.org/x/sync/errgroup"
)

// licence is a debconf question that asks the user to accept one. Left alone, debconf would take the default, often yes.
type licence struct {
	pkg, question, yes string
}

type licences []licence

// findLicences returns the packages' licence questions, or an error if the request does not accept them all.
// It downloads only the packages that can ask. The job must hold the lock on the downloads.
func (j *job) findLicences(ctx context.Context, packages []*archive.Package) (licences, error) {
	askers := slices.DeleteFunc(slices.Clone(packages), func(p *archive.Package) bool {
		return !slices.ContainsFunc(slices.Concat(p.PreDepends, p.Depends).Relations(), func(r relation.Relation) bool {
			return r.Name == "debconf" || r.Name == "debconf-2.0"
		})
	})
	if err := j.download(ctx, askers, nil); err != nil {
		return nil, err
	}
	found := make([]licences, len(askers))
	var group errgroup.Group
	group.SetLimit(j.Parallel)
	for i, p := range askers {
		group.Go(func() error {
			templates, err := tool.Output(tool.DpkgDeb.Command(ctx, "--info", j.cache.debPath(p), "templates"))
			if failure, ok := errors.AsType[*tool.Failure](err); ok && strings.Contains(failure.Stderr, "no control component") {
				return nil
			}
			found[i] = licenceQuestions(p.Name, string(templates))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	all := slices.Concat(found...)
	return all, j.requireAccepted(all.packages())
}

// licenceQuestions reads a package's debconf templates.
func licenceQuestions(pkg, templates string) (found licences) {
	var (
		aboutLicence = regexp.MustCompile(`(?i)licen[cs]e|eula|terms of use`)
		consent      = regexp.MustCompile(`(?i)\b(accept|agree)`)
		yes          = regexp.MustCompile(`(?i)\b(accept|agree|yes)`)
		no           = regexp.MustCompile(`(?i)\bnot?\b|n't`)
	)
	for text := range strings.SplitSeq(templates, "\n\n") {
		// A long text that is shown before the question is not one, and may hold anything.
		file, err := deb822.Parse("templates", []byte(text))
		if err != nil || len(file.Paragraphs) == 0 {
			continue
		}
		template := file.Paragraphs[0]
		wording := template.Get("Template") + " " + template.Get("Description") + " " + template.Get("Choices")
		if !aboutLicence.MatchString(wording) || !consent.MatchString(wording) {
			continue
		}
		question := licence{pkg: pkg, question: strings.Join(strings.Fields(template.Get("Template")), "")}
		switch template.Get("Type") {
		case "boolean":
			question.yes = "true"
		case "select":
			choices, values := template.Field("Choices").Items(), template.Field("Choices-C").Items()
			if len(values) != len(choices) {
				values = choices
			}
			if at := slices.IndexFunc(choices, func(c deb822.Item) bool { return yes.MatchString(c.Text) && !no.MatchString(c.Text) }); at >= 0 {
				question.yes = values[at].Text
			}
		default:
			continue
		}
		found = append(found, question)
	}
	return found
}

func (j *job) requireAccepted(packages []string) error {
	var refused finding.List
	for _, name := range packages {
		if !slices.Contains(j.AcceptLicences, name) {
			refused = append(refused, finding.Errorf(TagLicenceNotAccepted, "the build dependency %s asks you to accept a licence when it is installed", name).
				Remedyf("if you have read it and accept it, add --accept-licence %s; its installation may then use the network", name))
		}
	}
	return refused.Err()
}

func (ls licences) packages() []string {
	packages := []string{}
	for _, l := range ls {
		packages = append(packages, l.pkg)
	}
	return slices.Compact(packages)
}

func (ls licences) among(packages []*archive.Package) licences {
	present := names(packages)
	return slices.DeleteFunc(slices.Clone(ls), func(l licence) bool { return !present[l.pkg] })
}

// answers is a debconf database that accepts the licences. It also spares a build system the indexing of manual pages.
func (ls licences) answers() string {
	var text strings.Builder
	for _, l := range append(licences{{"man-db", "man-db/auto-update", "false"}}, ls...) {
		if l.yes != "" {
			fmt.Fprintf(&text, "Name: %s\nTemplate: %[1]s\nValue: %s\nOwners: %s\nFlags: seen\n\n", l.question, l.yes, l.pkg)
		}
	}
	return text.String()
}

// answersSetting makes debconf take the answers in a file where it has none of its own.
func answersSetting(path string) string { return "DEBCONF_DB_FALLBACK=File{" + path + "}" }
