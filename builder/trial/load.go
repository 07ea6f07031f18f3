package trial

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

func (r *run) prepareLoad(ctx context.Context) error {
	for _, d := range r.debs {
		if _, err := r.aloneBed(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

// testLoad has the dynamic linker resolve each program and library, with only its package's Depends installed.
func (r *run) testLoad(ctx context.Context) ([]result.Test, error) {
	var all finding.List
	count := 0
	for _, d := range r.debs {
		report, err := devicecode.Inspect(ctx, nil, d.path)
		if err != nil {
			return nil, err
		}
		objects := slices.DeleteFunc(report.Objects, func(o devicecode.Object) bool { return len(o.Needed) == 0 })
		if len(objects) == 0 {
			continue
		}
		b, err := r.aloneBed(ctx, d)
		if err != nil {
			return nil, err
		}
		installed := false
		findings, err := r.within(ctx, result.Load, b, func(s *session) (finding.List, error) {
			if err := s.apply(b.Moves[0]); err != nil {
				_, failure := finding.Split(err) // the install test tells of it
				return nil, failure
			}
			installed = true
			return s.load(d, objects)
		})
		if err != nil {
			return nil, err
		}
		if !installed {
			return []result.Test{skipped(result.Load, "%s cannot be installed", d.Name)}, nil
		}
		all, count = append(all, findings...), count+len(objects)
	}
	if count == 0 {
		return []result.Test{skipped(result.Load, "the packages have no dynamically linked program or library")}, nil
	}
	note := english.Plural(count, "program or library", "programs and libraries") + " resolved"
	return []result.Test{judged(result.Load, note, all)}, nil
}

func (s *session) load(d *deb, objects []devicecode.Object) (findings finding.List, err error) {
	// A NUL ends the answer for each file. The linker's failures are in what it prints.
	const script, batchSize = `for file; do ldd -r "$file" 2>&1; printf '\0'; done`, 200
	for batch := range slices.Chunk(objects, batchSize) {
		args := []string{"sh", "-c", script, "sh"}
		for _, object := range batch {
			args = append(args, object.Path)
		}
		output, err := s.ask(args...)
		if err != nil {
			return nil, err
		}
		answers := strings.Split(output, "\x00")
		for i, object := range batch[:min(len(batch), len(answers))] {
			s.Logf("ldd -r %s\n%s", object.Path, answers[i])
			found, err := s.judgeLinks(d, object, readLinks(answers[i]))
			if err != nil {
				return nil, err
			}
			findings = append(findings, found...)
		}
	}
	return findings, nil
}

// links is what the dynamic linker could not resolve.
type links struct{ libraries, versions, symbols []string }

func readLinks(answer string) (l links) {
	for line := range strings.Lines(answer) {
		line = strings.TrimSpace(line)
		if library, found := strings.CutSuffix(line, " => not found"); found {
			l.libraries = lists.AppendNew(l.libraries, library)
		} else if _, rest, found := strings.Cut(line, ": version `"); found {
			version, _, _ := strings.Cut(rest, "'")
			l.versions = lists.AppendNew(l.versions, version)
		} else if _, rest, found := strings.Cut(line, "undefined symbol: "); found {
			l.symbols = lists.AppendNew(l.symbols, rest[:strings.IndexAny(rest+"\t", "\t,")])
		}
	}
	return l
}

// judgeLinks allows a plug-in what its host program gives it: symbols, and libraries in private directories.
func (s *session) judgeLinks(d *deb, object devicecode.Object, l links) (findings finding.List, err error) {
	report := func(f finding.Finding) { findings = append(findings, f.At(d.Name+":"+object.Path, 0)) }
	standsAlone := isProgram(object) || isPublicLibrary(object)
	for _, library := range l.libraries {
		if isDriverLibrary(library) {
			continue
		}
		if !isInPath(object) && !isPublicLibrary(object) {
			owners, err := s.ask("sh", "-c", `dpkg-query --search "*/$1" 2>/dev/null; true`, "sh", library)
			if err != nil {
				return nil, err
			}
			if owners != "" {
				continue
			}
		}
		f := finding.Errorf("library-missing", "needs %s, which the Depends of %s does not bring", library, d.Name).
			Remedyf("let dh_shlibdeps fill ${shlibs:Depends}, or add the library's package to Depends")
		if s.isOptional(library) {
			f = finding.Warnf("library-missing", "needs %s, which %s only recommends or suggests", library, d.Name)
		}
		report(f)
	}
	switch {
	case len(l.versions) > 0:
		report(finding.Errorf("symbol-version-missing", "needs %s, which the installed libraries are too old for",
			plaintext.Few(l.versions)))
	case len(l.symbols) > 0 && len(l.libraries) == 0 && standsAlone:
		report(finding.Errorf("symbol-undefined", "uses %s, which none of its libraries defines", plaintext.Few(l.symbols)).
			Remedyf("link it with the library that does"))
	}
	return findings, nil
}

// isOptional reports whether the build found the library's package among the Recommends or Suggests.
func (s *session) isOptional(library string) bool {
	return slices.ContainsFunc(s.built.Findings, func(f finding.Finding) bool {
		return f.Tag == finding.TagLibraryOptional && strings.Contains(f.Message, " "+library+",")
	})
}

func isInPath(o devicecode.Object) bool {
	return slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/games"}, path.Dir(o.Path))
}

func isProgram(o devicecode.Object) bool {
	return isInPath(o) || o.Soname == "" && path.Ext(o.Path) == ""
}

// isPublicLibrary reports whether the dynamic linker would find the file by itself.
func isPublicLibrary(o devicecode.Object) bool {
	dir := strings.TrimPrefix(path.Dir(o.Path), "/usr")
	return o.Soname != "" && (dir == "/lib" || path.Dir(dir) == "/lib" && strings.Contains(dir, "-linux-"))
}
