package patches

import (
	"slices"

	"github.com/gpudeb/gpudeb/internal/lists"
)

// Result is what applying a patch would do.
type Result struct {
	Files []FileResult // one for each diff
	// Changes has each path once, in the order first touched. These are the files that GNU patch
	// backs up, so one whose hunks all failed is here too.
	Changes []Change

	patch    *Patch
	options  Options
	reverses bool
}

// Problem is why a diff failed, apart from its hunks.
type Problem int

// After Missing, WrongType and NoRename, no hunk is tried.
const (
	NoProblem  Problem = iota
	Missing            // no file has any of its names
	WrongType          // a link or directory stands where the diff wants a file, or the reverse
	NoRename           // a rename or copy lacks a name, or its source
	NotDeleted         // the file should go, but holds more than the diff removes
	Exists             // the file should be new and empty, but is there with content
)

// FileResult is the outcome of one diff.
type FileResult struct {
	File    *File
	Name    string   // the path that was patched
	From    string   // the path that it was renamed or copied from
	Unsafe  []string // names that were ignored because they lead outside the tree
	Problem Problem
	Hunks   []HunkResult
	Rejects []byte // the failed hunks, as a .rej file

	surprise       surprise
	alreadyRenamed bool
	symlink        bool
}

// surprise is a file that is already in the state which its diff should bring about, in the words of GNU patch.
type surprise struct{ action, state string }

var (
	noSurprise      = surprise{}
	createsExisting = surprise{"create", "already exists"}
	deletesMissing  = surprise{"delete", "does not exist"}
	emptiesEmpty    = surprise{"empty out", "is already empty"}
)

// Status is the outcome of one hunk.
type Status int

// Only Applied and Merged are successes.
const (
	Applied      Status = iota
	Merged              // with Options.Merge: it did not fit, but merged without conflict
	Conflicted          // with Options.Merge: the file now has conflict markers
	Failed              // it fits nowhere
	Ambiguous           // it needs fuzz, and then fits several places
	AlreadyThere        // the file fits the hunk's result better than its starting point
	Skipped             // its file has a Problem
)

// Span is a run of lines. Line counts from 1; the zero Span is none.
type Span struct{ Line, Count int }

// HunkResult says where a hunk went, or why it did not.
type HunkResult struct {
	Status       Status
	Line         int   // in the patched file: where it went, or was expected
	Offset, Fuzz int   // what placing it took
	Places       []int // if Ambiguous or AlreadyThere: lines of the unpatched file, at most maxPlaces
	Closest      Span  // if Failed: the most similar text in the unpatched file
	LineEndings  bool  // if Failed: one of hunk and file has CRLF, and the other LF

	merges     []mergeNote
	difference [2][]byte // the first line of Closest that differs: the hunk's, then the file's
	misordered bool
}

// OK reports whether the hunk's change is now in the file.
func (h HunkResult) OK() bool { return h.Status == Applied || h.Status == Merged }

// OK reports whether the whole diff applied.
func (f FileResult) OK() bool { return f.Problem == NoProblem && lists.All(f.Hunks, HunkResult.OK) }

// OK reports whether the whole patch applied.
func (r *Result) OK() bool { return lists.All(r.Files, FileResult.OK) }

// Fuzzy reports whether a hunk needed fuzz or a merge, so that dpkg-source would refuse the patch.
func (r *Result) Fuzzy() bool {
	return r.anyHunk(func(h HunkResult) bool { return h.Status == Merged || h.Status == Applied && h.Fuzz > 0 })
}

// Exact reports whether every hunk applied at its own line, with all its context.
func (r *Result) Exact() bool {
	return r.OK() && !r.Fuzzy() && !r.anyHunk(func(h HunkResult) bool { return h.Offset != 0 })
}

// AlreadyApplied reports whether the patch failed, but applies in reverse.
func (r *Result) AlreadyApplied() bool { return r.reverses }

func (r *Result) anyHunk(test func(HunkResult) bool) bool {
	return slices.ContainsFunc(r.Files, func(f FileResult) bool { return slices.ContainsFunc(f.Hunks, test) })
}
