package patches

import (
	"io/fs"
	"path"
	"slices"
)

// choose decides which file a diff patches, as GNU patch does, and returns its content.
func (a *applier) choose(f *File, r *FileResult) (source *Blob, err error) {
	names := slices.DeleteFunc(f.candidates(a.Strip), func(name string) bool {
		if staysInside(name) {
			return false
		}
		r.Unsafe = append(r.Unsafe, name)
		return true
	})
	if a.Reverse {
		slices.Reverse(names) // ties go to the name written first
	}
	if (f.Rename || f.Copy) && len(names)+len(r.Unsafe) == 2 {
		source, err = a.chooseMoved(f, r)
	} else {
		source, err = a.chooseAmong(names, f, r)
	}
	r.symlink = (f.OldMode|f.NewMode)&fs.ModeSymlink != 0
	if source != nil && (source.Mode.IsDir() || r.symlink != source.IsLink()) {
		r.Problem, r.surprise = WrongType, noSurprise
	}
	return source, err
}

func (a *applier) chooseAmong(names []string, f *File, r *FileResult) (source *Blob, err error) {
	for _, name := range names {
		blob, err := a.tree.Read(path.Clean(name))
		if err != nil {
			return nil, err
		}
		if blob != nil && (source == nil || shortestName([]string{r.Name, name}) == name) {
			r.Name, source = name, blob
		}
	}
	startsEmpty := f.Creates || len(f.Hunks) > 0 && f.Hunks[0].OrigStartLine == 0
	endsEmpty := f.Deletes || len(f.Hunks) > 0 && f.Hunks[0].NewStartLine == 0
	switch {
	case source != nil && len(source.Data) > 0 && f.Creates:
		r.surprise = createsExisting
	case source != nil && len(source.Data) == 0 && endsEmpty && len(f.Hunks) > 0:
		r.surprise = emptiesEmpty
	case source != nil:
	case len(names) > 0 && startsEmpty:
		r.Name, err = a.nameToCreate(names)
	case len(names) > 0 && endsEmpty:
		r.Name, r.surprise = names[len(names)-1], deletesMissing
	default:
		r.Name, r.Problem = shortestName(names), Missing
	}
	return source, err
}

// nameToCreate prefers a name whose directory exists.
func (a *applier) nameToCreate(names []string) (string, error) {
	if len(names) == 1 {
		return names[0], nil
	}
	var housed []string
	for _, name := range names {
		if dir := path.Dir(name); dir != "." {
			blob, err := a.tree.Read(dir)
			if err != nil {
				return "", err
			}
			if blob == nil {
				continue
			}
		}
		housed = append(housed, name)
	}
	if housed == nil {
		housed = names
	}
	return shortestName(housed), nil
}

// chooseMoved finds the source of a rename or copy.
func (a *applier) chooseMoved(f *File, r *FileResult) (source *Blob, err error) {
	r.From, r.Name = f.Names(a.Strip)
	if r.Unsafe != nil {
		r.Problem = NoRename
		return nil, nil
	}
	source, changed := a.earlier[path.Clean(r.From)]
	if !changed || source == nil {
		source, err = a.tree.Read(path.Clean(r.From))
		if err != nil {
			return nil, err
		}
	}
	if source == nil && f.Rename {
		source, err = a.tree.Read(path.Clean(r.Name))
		r.alreadyRenamed = source != nil
	}
	if source == nil {
		r.Problem = NoRename
	}
	return source, err
}
