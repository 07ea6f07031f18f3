package trial

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/builder/verify"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// contents is a package, with the path of each file in it.
type contents struct {
	*archive.Package
	path  string
	files map[string]bool
}

// compare says how the packages differ from an origin's, and warns of the GPUs that are lost.
// withMoves also finds the files that have moved in a way that dpkg would refuse.
func (r *run) compare(ctx context.Context, from origin, withMoves bool) ([]result.Change, finding.List, error) {
	previous, err := r.previous(ctx, from)
	if err != nil {
		return nil, nil, err
	}
	fetched, err := r.Fetch(ctx, previous)
	if err != nil {
		return nil, nil, err
	}
	old, err := readContents(ctx, previous, fetched.Path)
	if err != nil {
		return nil, nil, err
	}
	current, err := readContents(ctx, r.debs.packages(), func(p *archive.Package) string {
		return r.debs.named(p.Name).path
	})
	if err != nil {
		return nil, nil, err
	}
	paths := lists.Map(previous, fetched.Path)
	code, err := devicecode.Inspect(ctx, nil, paths...)
	if err != nil {
		return nil, nil, err
	}
	for i, file := range code.Files {
		code.Files[i].Package = filepath.Base(file.Package)
	}
	findings := devicecode.Lost(code, devicecode.Report{Files: r.built.DeviceCode}).AsWarnings()
	if withMoves {
		findings = append(findings, undeclaredMoves(ctx, old, current)...)
	}
	return changesBetween(old, current), findings, nil
}

func readContents(
	ctx context.Context, packages []*archive.Package, path func(*archive.Package) string,
) (map[string]contents, error) {
	all := map[string]contents{}
	for _, p := range packages {
		files, err := verify.ListFiles(ctx, path(p))
		if err != nil {
			return nil, err
		}
		all[p.Name] = contents{p, path(p), files}
	}
	return all, nil
}

func changesBetween(old, current map[string]contents) (changes []result.Change) {
	for _, name := range slices.Sorted(maps.Keys(current)) {
		now, change := current[name], result.Change{Package: name, To: current[name].Version}
		if was, existed := old[name]; existed {
			change.From = was.Version
			change.FilesAdded, change.FilesRemoved = onlyIn(now.files, was.files), onlyIn(was.files, now.files)
			change.DependsAdded = onlyIn(now.depends(current), was.depends(old))
			change.DependsRemoved = onlyIn(was.depends(old), now.depends(current))
		}
		changes = append(changes, change)
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if _, stays := current[name]; !stays {
			changes = append(changes, result.Change{Package: name, From: old[name].Version})
		}
	}
	return changes
}

// depends leaves out the versions that tie the packages of one source together, as they change every time.
func (c contents) depends(family map[string]contents) map[string]bool {
	items := map[string]bool{}
	for _, item := range slices.Concat(c.PreDepends, c.Depends) {
		if _, isFamily := family[item[0].Name]; isFamily && len(item) == 1 {
			items[item[0].Name] = true
		} else {
			items[item.String()] = true
		}
	}
	return items
}

func onlyIn(these, others map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(these)), func(name string) bool { return others[name] })
}

// undeclaredMoves finds the files that a package takes from another without saying so. One upgrade can miss them,
// since dpkg objects only if it happens to unpack the taker first.
func undeclaredMoves(ctx context.Context, old, current map[string]contents) (findings finding.List) {
	for _, name := range slices.Sorted(maps.Keys(current)) {
		taker := current[name]
		gained := onlyIn(taker.files, old[name].files)
		for _, other := range slices.Sorted(maps.Keys(old)) {
			giver := old[other]
			if other == name || taker.Displaces(giver.Package) || giver.Displaces(taker.Package) {
				continue
			}
			taken := lists.Filter(gained, func(file string) bool { return giver.files[file] })
			taken = verify.Undiverted(ctx, taken, taker.path, giver.path)
			if len(taken) > 0 {
				findings = append(findings, finding.Errorf("undeclared-file-move",
					"%s would overwrite %s, which is also in %s", name, plaintext.Few(taken), giver.Package).
					Remedyf("give %s Breaks and Replaces on %s (<< %s~)", name, other, taker.Version))
			}
		}
	}
	return findings
}
