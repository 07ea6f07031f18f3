package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/tool"
)

// Request asks what must be installed to meet some dependencies.
type Request struct {
	// Depends and Conflicts are already reduced to one architecture and set of profiles.
	Depends, Conflicts relation.List
	// Base is what is installed already. With neither it nor Status, nothing is.
	Base Solution
	// Status is the dpkg status file of a running system. Nothing in it is downgraded, and to match it the suite's
	// updates, security fixes and backports are drawn on too.
	Status []byte
	// Replacing are packages that take the place of all other versions of them, as in [Index.Replacing].
	Replacing []deb822.Stanza
}

// Base is the system that every build starts from: the essential packages, apt, build-essential and fakeroot.
func (t *Target) Base(ctx context.Context) (Solution, error) {
	index, err := t.Index(ctx)
	if err != nil {
		return Solution{}, err
	}
	if len(index.Lookup("build-essential")) == 0 {
		return Solution{}, fmt.Errorf("%s has no build-essential for %s\n  check the architecture and the mirror",
			t.Repositories[0], t.Arch)
	}
	return t.Solve(ctx, Request{Depends: relation.Names("apt", "build-essential", "fakeroot")})
}

// Solve returns apt's solution, without Recommends. It includes the essential packages that are not installed yet.
// If there is none, the error is an [Unsatisfiable]. Answers are cached until the index changes.
//
// apt is shown only the packages that the dependencies can lead to, which saves most of its time. It tries one version
// of each and gives up early; where it does but [Index.Check] finds a way, apt is asked to confirm that one.
func (t *Target) Solve(ctx context.Context, request Request) (Solution, error) {
	index, err := t.indexFor(ctx, request)
	if err != nil {
		return Solution{}, err
	}
	if len(request.Replacing) > 0 {
		index, _ = index.Replacing(request.Replacing)
	}
	const format = 5
	key := plaintext.Digest(format, index.digest, request.Depends, request.Conflicts, request.Base.Key(),
		string(request.Status))
	return t.solutions.Get(key, func() (Solution, error) {
		answer, err := cache.Remember(t.cache, cache.Solutions, key, func() (aptAnswer, bool, error) {
			answer, err := t.solve(ctx, index, request)
			return answer, true, err
		})
		if err != nil {
			return Solution{}, err
		}
		return answer.solution(index)
	})
}

// aptAnswer is a solution, or the lack of one, as it is cached.
type aptAnswer struct {
	Steps    []Step
	Versions map[string]string
	Problems Unsatisfiable
}

func (a aptAnswer) solution(index *Index) (Solution, error) {
	if len(a.Problems) > 0 {
		return Solution{}, a.Problems
	}
	solution := Solution{Steps: a.Steps}
	for _, step := range a.Steps {
		version := a.Versions[step.Name]
		switch p := index.find(step.Name, version); {
		case step.Action == Remove:
			solution.Remove = append(solution.Remove, step.Name)
		case step.Action == Unpack && p == nil:
			return Solution{}, fmt.Errorf("apt chose %s %s, which the index does not have", step.Name, version)
		case step.Action == Unpack:
			solution.Install = append(solution.Install, p)
		}
	}
	return solution, nil
}

func (c *Client) solve(ctx context.Context, index *Index, request Request) (aptAnswer, error) {
	status := request.status()
	request.Depends = slices.Concat(request.Depends, relation.Names(index.Essential()...))
	var installed []string
	for line := range strings.Lines(status) {
		if name, found := strings.CutPrefix(line, "Package:"); found {
			installed = append(installed, strings.TrimSpace(name))
		}
	}
	if slices.Contains(installed, "build-essential") { // apt would rather remove it than report a conflict
		request.Depends = append(request.Depends, relation.Names("build-essential")...)
	}
	candidates := index.candidates(slices.Concat(request.Depends, relation.Names(installed...)))
	answer, err := c.askApt(ctx, request, status, candidates)
	if _, refused := errors.AsType[*tool.Failure](err); !refused {
		return answer, err
	}
	index, err = index.WithInstalled(request.Status)
	if err != nil {
		return aptAnswer{}, err
	}
	chosen, err := index.Check(ctx, request.Depends, request.Conflicts)
	if problems, unsatisfiable := errors.AsType[Unsatisfiable](err); unsatisfiable {
		return aptAnswer{Problems: problems}, nil
	} else if err != nil {
		return aptAnswer{}, err
	}
	pinned := map[string]bool{}
	for _, p := range chosen {
		pinned[p.Name] = true
		request.Depends = append(request.Depends, relation.Alternatives{{Name: p.Name, Op: "=", Version: p.Version}})
	}
	// The other candidates stay, for installed packages that have to follow an upgrade.
	available := slices.DeleteFunc(chosen, func(p *Package) bool { return p.Suite == installedSuite })
	others := slices.DeleteFunc(candidates, func(p *Package) bool { return pinned[p.Name] })
	return c.askApt(ctx, request, status, append(available, others...))
}

func (r Request) status() string {
	status := slices.Clone(r.Status)
	for _, p := range r.Base.Install {
		status = fmt.Appendf(status, "\n%sStatus: install ok installed\n", p.text)
	}
	return string(status)
}

// candidates returns apt's preferred version of each package that the dependencies can lead to.
func (x *Index) candidates(depends relation.List) []*Package {
	found, seen := map[string]*Package{}, map[string]bool{}
	for pending := depends.Relations(); len(pending) > 0; pending = pending[1:] {
		name := pending[0].Name
		if seen[name] {
			continue
		}
		seen[name] = true
		for _, p := range slices.Concat(x.Lookup(name), x.Providers(name)) {
			if found[p.Name] == nil && x.Lookup(p.Name)[0] == p {
				found[p.Name] = p
				pending = append(append(pending, p.PreDepends.Relations()...), p.Depends.Relations()...)
			}
		}
	}
	// The order of the archive's index, by which apt chooses among equal providers.
	return slices.SortedFunc(maps.Values(found), func(a, b *Package) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Name, b.Name))
	})
}

// requestPackage carries a request's relations, as sbuild's dummy package does.
const requestPackage = "gpudeb-build-dependencies"

// askApt simulates the installation with only the given packages available.
func (c *Client) askApt(ctx context.Context, request Request, status string, available []*Package) (aptAnswer, error) {
	native := func(r relation.Relation) (relation.Relation, bool) {
		if r.Qualifier == "native" {
			r.Qualifier = ""
		}
		return r, true
	}
	packages := fmt.Appendf(nil,
		"Package: %s\nVersion: 1\nArchitecture: %s\nFilename: none\nSize: 1\nDepends: %s\nConflicts: %s\n",
		requestPackage, c.options.Arch, request.Depends.Map(native), request.Conflicts.Map(native))
	for _, p := range available {
		packages = append(append(packages, '\n'), p.text...)
	}
	apt, err := c.newPrivateApt(ctx, map[string]string{"Packages": string(packages), "status": status})
	if err != nil {
		return aptAnswer{}, err
	}
	defer apt.remove()
	out, err := apt.run(ctx, "apt-get", "install", "--simulate", "-q", "--yes", "--allow-downgrades",
		"--with-source", apt.path("Packages"), requestPackage+"=1")
	if _, unmet, found := strings.Cut(out, " dependencies:\n"); err != nil && found {
		err = fmt.Errorf("%w\n%s", err, strings.TrimRight(unmet, "\n"))
	}
	return readSimulation(out), err
}

// readSimulation reads lines such as "Inst NAME [OLD] (VERSION ORIGIN [ARCH])" and "Remv NAME [OLD]".
func readSimulation(out string) aptAnswer {
	answer, actions := aptAnswer{Versions: map[string]string{}}, []Action{Unpack, Configure, Remove}
	for line := range strings.Lines(out) {
		words := strings.Fields(line)
		if len(words) < 2 || words[1] == requestPackage || !slices.Contains(actions, Action(words[0])) {
			continue
		}
		answer.Steps = append(answer.Steps, Step{Action(words[0]), words[1]})
		if _, rest, _ := strings.Cut(line, "("); Action(words[0]) == Unpack {
			answer.Versions[words[1]], _, _ = strings.Cut(rest, " ")
		}
	}
	return answer
}
