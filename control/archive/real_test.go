//go:build archive

package archive

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
)

// sampleEvery adds every so-manieth of trixie's other sources to the GPU ones, for breadth.
const sampleEvery = 25

// realArchive is a suite on the mirror of this machine's apt, and the sources of trixie to try on it.
type realArchive struct {
	target      *Target
	index       *Index
	packages    []string // the suite's Packages files
	gpu, others []Source
	sources     string // a Sources file of both
}

func openRealArchive(t *testing.T, suite string) realArchive {
	ctx := t.Context()
	client := must(New(ctx, Options{CacheDir: filepath.Join(must(os.UserCacheDir()), "gpudeb"), Arch: "amd64"}))
	a := realArchive{target: must(client.Target(must(LookupSuite(suite)))), sources: filepath.Join(t.TempDir(), "Sources")}
	a.index = must(a.target.Index(ctx))
	a.packages = must(filepath.Glob(client.cachedIndex(binaries, a.target.Repositories[0]).path("lists/*_Packages")))

	gpuPackage := regexp.MustCompile(`cuda|cudnn|nvidia|nccl|opencl|ocl-icd|hipcc|amdhip|^lib(hip|roc|rccl|hsa)[a-z0-9-]*-dev|^rocm`)
	trixie := must(client.SourcesIn(ctx, must(LookupSuite("trixie"))))
	var text strings.Builder
	for i, name := range trixie.Names() {
		versions := trixie.Lookup(name)
		if len(versions) == 0 || !slices.Contains(versions[0].Architectures, "all") && !versions[0].Architectures.Match("amd64") {
			continue
		}
		source := versions[0]
		switch {
		case slices.ContainsFunc(source.BuildDepends.Relations(), func(r relation.Relation) bool { return gpuPackage.MatchString(r.Name) }):
			a.gpu = append(a.gpu, source)
		case i%sampleEvery == 0:
			a.others = append(a.others, source)
		default:
			continue
		}
		for _, s := range trixie.listings[0].values(name) { // as the archive has it, so that dose does its own parsing
			if deb822.Stanza(s).Get("Version") == source.Version {
				text.WriteString(s + "\n")
			}
		}
	}
	check(os.WriteFile(a.sources, []byte(text.String()), 0o644))
	return a
}

func requestOf(source Source) Request {
	return Request{Depends: source.BuildDepends.Reduce("amd64", nil), Conflicts: source.BuildConflicts.Reduce("amd64", nil)}
}

func doseVerdicts(t *testing.T, a realArchive) map[string]bool {
	out, err := exec.Command("dose-builddebcheck", slices.Concat(
		[]string{"--deb-native-arch=amd64", "--successes", "--failures"}, a.packages, []string{a.sources})...).Output()
	verdicts := map[string]bool{}
	for _, match := range regexp.MustCompile(`(?s)\n  package: (?:src:)?(\S+).*?\n  status: (\w+)`).FindAllStringSubmatch(string(out), -1) {
		verdicts[match[1]] = match[2] == "ok"
	}
	if len(verdicts) != len(a.gpu)+len(a.others) {
		t.Fatalf("dose-builddebcheck judged %d of %d sources: %v", len(verdicts), len(a.gpu)+len(a.others), err)
	}
	return verdicts
}

func TestInstallabilityAgreesWithDose(t *testing.T) {
	for _, suite := range []string{"trixie", "bookworm"} {
		t.Run(suite, func(t *testing.T) {
			a := openRealArchive(t, suite)
			dose, base, installable := doseVerdicts(t, a), must(a.target.Base(t.Context())), 0
			compare := func(by string, source Source, err error) {
				if _, unsatisfiable := errors.AsType[Unsatisfiable](err); err != nil && !unsatisfiable || dose[source.Name] != (err == nil) {
					t.Errorf("%s: installable for dose: %t; %s: %v", source.Name, dose[source.Name], by, err)
				}
			}
			for _, source := range a.gpu {
				request := requestOf(source)
				request.Base = base
				_, err := a.target.Solve(t.Context(), request)
				if compare("Solve", source, err); err == nil {
					installable++
				}
			}
			always := relation.Names(append(a.index.Essential(), "build-essential")...)
			for _, source := range slices.Concat(a.gpu, a.others) {
				request := requestOf(source)
				_, err := a.index.Check(t.Context(), append(request.Depends, always...), request.Conflicts)
				compare("Check", source, err)
			}
			t.Logf("%d GPU sources, of which %d are installable, and %d others", len(a.gpu), installable, len(a.others))
		})
	}
}

// Solve shows apt only a part of the index. That must not change its choices.
func TestAptChoosesAsOnTheWholeIndex(t *testing.T) {
	a := openRealArchive(t, "trixie")
	base := must(a.target.Base(t.Context()))
	apt := must(a.target.newPrivateApt(t.Context(), map[string]string{
		"sources.list": a.target.Repositories[0].Line(), "status": Request{Base: base}.status(),
	}))
	defer apt.remove()
	const keepCache = "-oDir::Cache::pkgcache=pkgcache.bin"
	must(apt.run(t.Context(), "apt-get", "update", keepCache))
	for i := 0; i < len(a.gpu); i += 6 {
		request := requestOf(a.gpu[i])
		request.Base = base
		ours, err := a.target.Solve(t.Context(), request)
		args := []string{"satisfy", "--simulate", keepCache, request.Depends.String()}
		if len(request.Conflicts) > 0 {
			args = append(args, "Conflicts: "+request.Conflicts.String())
		}
		out := must(apt.run(t.Context(), "apt-get", args...))
		if theirs := must(readSimulation(out).solution(a.index)); err != nil || ours.Key() != theirs.Key() {
			t.Errorf("%s: only in Solve's answer: %v; only in apt's: %v (%v)", a.gpu[i].Name, without(ours, theirs), without(theirs, ours), err)
		}
	}
}

func without(a, b Solution) []*Package {
	return slices.DeleteFunc(slices.Clone(a.Install), func(p *Package) bool { return slices.Contains(b.Install, p) })
}
