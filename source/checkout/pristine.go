package checkout

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/source/dsc"
)

var pristineTar = tool.Tool{Name: "pristine-tar", Package: "pristine-tar"}

// Pristine is what pristine-tar has recorded of the orig tarballs of one version.
type Pristine struct {
	// Records has git's id for each of its files, by name. It is empty if there is no record.
	Records map[string]string

	root string
}

// FindPristine looks for the origs of SOURCE_VERSION in the repository, if any, that the tree at root is in.
func FindPristine(ctx context.Context, root, stem string) (Pristine, error) {
	if !Within(root) {
		return Pristine{}, nil
	}
	repo := git.Repo(root)
	branch, _ := repo.Line(ctx, "for-each-ref", "--count=1", "--format=%(refname)", pristineRef,
		"refs/remotes/*/pristine-tar")
	if branch == "" {
		return Pristine{}, ctx.Err()
	}
	records, err := repo.List(ctx, branch)
	maps.DeleteFunc(records, func(name, _ string) bool {
		orig, _ := dsc.ParseOrig(strings.TrimSuffix(strings.TrimSuffix(name, ".id"), ".delta"))
		return orig.Stem != stem
	})
	return Pristine{Records: records, root: root}, err
}

// Regenerate has pristine-tar write the tarballs, and their signatures, into dir.
func (p Pristine) Regenerate(ctx context.Context, dir string, sink progress.Sink) error {
	for _, record := range slices.Sorted(maps.Keys(p.Records)) {
		name, isDelta := strings.CutSuffix(record, ".delta")
		if !isDelta {
			continue
		}
		sink.Stepf("regenerating %s with pristine-tar", name)
		cmd := pristineTar.Command(ctx, "checkout", filepath.Join(dir, name))
		if p.Records[name+".asc"] != "" {
			cmd.Args = append(cmd.Args, "--signature-file", filepath.Join(dir, name+".asc"))
		}
		cmd.Dir, cmd.Env = p.root, git.Environment(cmd.Env)
		if _, err := tool.Output(cmd); err != nil {
			return err
		}
	}
	return nil
}
