package repair

import (
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/patches"
)

// load lets the real parser read each head, over a stand-in hunk, and then reads the targets.
func (j *job) load(strip int) error {
	var heads []*patches.File
	for _, f := range j.files {
		parsed, _ := patches.Parse(j.name, []byte(f.head+f.standIn()))
		if len(parsed.Files) == 0 {
			return finding.Errorf(TagDamaged, "cannot read the file names in %q", f.head).At(j.name, 0).Remedyf(betterSource)
		}
		f.File, heads = parsed.Files[0], append(heads, parsed.Files[0])
	}
	j.Strip = strip
	if strip == GuessStrip {
		j.Strip = Strip(heads, j.tree)
	}
	for _, f := range j.files {
		f.path = f.Target(j.Strip)
		for _, name := range sources(f.File, j.Strip) {
			blob, err := j.tree.Read(name)
			if err != nil {
				return err
			}
			if blob != nil {
				f.path, f.data = name, blob.Data
				break
			}
		}
	}
	return nil
}

func (f *file) standIn() string {
	switch {
	case len(f.hunks) == 0:
		return ""
	case f.hunks[0].OrigLines == 0 && f.hunks[0].OrigStartLine == 0:
		return "@@ -0,0 +1 @@\n+\n"
	case f.hunks[0].NewLines == 0 && f.hunks[0].NewStartLine == 0:
		return "@@ -1 +0,0 @@\n-\n"
	}
	return "@@ -1 +1 @@\n-\n+\n"
}

// sources lists the names under which the tree may have a file's old text.
func sources(f *patches.File, strip int) []string {
	oldName, newName := f.Names(strip)
	return slices.DeleteFunc([]string{f.Target(strip), oldName, newName}, func(name string) bool { return name == "" })
}

// Strip returns the -p level at which the tree has the most of the files that are changed: 1 unless another is better.
// A deeper level serves a commit from a repository that holds the project in a subdirectory.
func Strip(files []*patches.File, tree patches.Tree) int {
	isFile := func(name string) bool {
		blob, err := tree.Read(name)
		return err == nil && blob != nil && !blob.Mode.IsDir()
	}
	best, most := 1, 0
	for _, strip := range []int{1, 0, 2, 3, 4} {
		found := 0
		for _, f := range files {
			if !f.Creates && slices.ContainsFunc(sources(f, strip), isFile) {
				found++
			}
		}
		if strip == 1 && found > 0 {
			return 1
		}
		if found > most {
			best, most = strip, found
		}
	}
	return best
}
