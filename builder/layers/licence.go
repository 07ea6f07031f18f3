package layers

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
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/internal/tool"
)

// licence is a debconf question that asks the user to accept one. Left alone, debconf would often take yes.
type licence struct {
	pkg, question, yes string
}

type licences []licence

// findLicences returns the packages' licence questions. It downloads only the packages that can ask.
// dpkg-deb reads them, as pault's reader needs an abandoned xz decoder.
func (w *Workspace) findLicences(ctx context.Context, debs Debs, packages []*archive.Package) (licences, error) {
	askers := lists.Without(packages, func(p *archive.Package) bool {
		isDebconf := func(r relation.Relation) bool { return r.Name == "debconf" || r.Name == "debconf-2.0" }
		return !slices.ContainsFunc(slices.Concat(p.PreDepends, p.Depends).Relations(), isDebconf)
	})
	if err := w.download(ctx, debs, askers, nil); err != nil {
		return nil, err
	}
	found := make([]licences, len(askers))
	err := parallel.Times(len(askers), func(i int) error {
		templates, err := tool.Output(tool.DpkgDeb.Command(ctx, "--info", debs.Path(askers[i]), "templates"))
		failure, failed := errors.AsType[*tool.Failure](err)
		if failed && strings.Contains(failure.Stderr, "no control component") {
			return nil
		}
		found[i] = licenceQuestions(askers[i].Name, string(templates))
		return err
	})
	return slices.Concat(found...), err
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
			agrees := func(c deb822.Item) bool { return yes.MatchString(c.Text) && !no.MatchString(c.Text) }
			if at := slices.IndexFunc(choices, agrees); at >= 0 {
				question.yes = values[at].Text
			}
		default:
			continue
		}
		found = append(found, question)
	}
	return found
}

func (w *Workspace) requireAccepted(packages []string) error {
	var refused finding.List
	for _, name := range packages {
		if !slices.Contains(w.AcceptLicences, name) {
			const remedy = "if you have read it and accept it, add --accept-licence %s; " +
				"its installation may then use the network"
			refused = append(refused, finding.Errorf(finding.TagLicenceNotAccepted,
				"the build dependency %s asks you to accept a licence when it is installed", name).Remedyf(remedy, name))
		}
	}
	return refused.Err()
}

func (ls licences) packages() []string {
	return slices.Compact(lists.Map(ls, func(l licence) string { return l.pkg }))
}

// answers is a debconf database that accepts the licences. It also spares a system the indexing of manual pages.
func (ls licences) answers() string {
	const entry = "Name: %s\nTemplate: %[1]s\nValue: %s\nOwners: %s\nFlags: seen\n\n"
	var text strings.Builder
	for _, l := range append(licences{{"man-db", "man-db/auto-update", "false"}}, ls...) {
		if l.yes != "" {
			fmt.Fprintf(&text, entry, l.question, l.yes, l.pkg)
		}
	}
	return text.String()
}
