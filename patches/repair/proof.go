package repair

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// falseProofOdds bounds a search by its hash's length: a wrong spelling matches at most once in so many searches.
const falseProofOdds = 10_000

// hasHash reports whether git's name for the blob starts with prefix. Unlike patches.BlobHash it knows SHA-256.
func hasHash(data []byte, prefix string) bool {
	hash := sha1.New()
	if len(prefix) > 2*sha1.Size {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00", len(data))
	hash.Write(data)
	return strings.HasPrefix(hex.EncodeToString(hash.Sum(nil)), prefix)
}

// provable reports whether the index line starts from the very file that the tree has.
func (f *file) provable() bool {
	const shortestHash = 6
	return len(f.NewHash) >= shortestHash && f.OldHash != "" && (f.Creates || hasHash(f.data, f.OldHash))
}

// choose settles each hunk's reading and the spelling of its added lines.
func (j *job) choose(f *file) (chosen []reading, proven bool, err error) {
	if len(f.hunks) == 0 {
		return nil, true, nil
	}
	file := habitsOf(f.old)
	if f.provable() && !f.Deletes {
		chosen = j.prove(f, file)
		if chosen != nil {
			return chosen, true, nil
		}
		return nil, false, damaged(j.name, "no repair gives %s the hash that its index line names", f.path)
	}
	chosen, doubt := newDraft(f, file, make([]int, len(f.hunks)), j.evidence.styles()[0]).spell()
	for i, h := range f.hunks {
		switch first, last := h.readings[0], h.readings[len(h.readings)-1]; {
		case first.start != last.start:
			return nil, false, ambiguous(j.name, "hunk %d fits %s at line %d and at line %d",
				i+1, f.path, first.start+1, last.start+1)
		case len(h.readings) > 1 || h.partial:
			return nil, false, ambiguous(j.name, "hunk %d of %s can be split into lines in several ways", i+1, f.path)
		case i < len(f.hunks)-1 && !allBlank(first.rest):
			return nil, false, ambiguous(j.name, "text that its counts do not allow follows hunk %d of %s", i+1, f.path)
		case h.flat && first.endsInSignature():
			return nil, false, ambiguous(j.name, "the last line of %s may end in a mail's signature", f.path)
		case side(chosen[i].lines, '+') == side(chosen[i].lines, '-'):
			return nil, false, ambiguous(j.name, "hunk %d of %s changed only white space, which is lost", i+1, f.path)
		}
	}
	if doubt != "" {
		return nil, false, ambiguous(j.name, "in %s, %s", f.path, doubt)
	}
	return chosen, f.Deletes, nil
}

// styles lists first what the evidence shows, and then what it leaves possible.
func (e *evidence) styles() []style {
	shown := style{collapsed: e.has(Collapsed), endsLost: e.has(LineEndings) || e.has(Collapsed) || e.has(HTML)}
	if e.has(Tabs) && len(e.rules) > 0 {
		shown.tabs = e.rules[0]
	}
	styles := []style{shown}
	for _, rule := range e.rules {
		if e.tabless {
			styles = append(styles, style{tabs: rule, endsLost: true}, style{tabs: rule, allTabs: true, endsLost: true})
		}
	}
	if e.squeezed {
		styles = append(styles, style{collapsed: true, endsLost: true})
	}
	for _, ending := range []string{"\r\n", "\n"} {
		shown.ending = ending
		styles = append(styles, shown)
	}
	return styles
}

// draft is a file's hunks under one reading each and one style, with the choices being tried for the added lines.
type draft struct {
	file     *file
	readings []reading
	spellers []speller
	counts   []choice // by added line
	choices  []choice
}

func newDraft(f *file, file habits, picks []int, s style) *draft {
	d := &draft{file: f}
	for i, h := range f.hunks {
		r := h.readings[picks[i]]
		near := habitsOf(f.old[r.start:r.end])
		for _, l := range r.lines {
			if l.mark == '+' {
				d.counts = append(d.counts, s.choices(l.text))
			} else if l.mark == '-' && len(near.removedLines) < 50 {
				near.removedLines = append(near.removedLines, l.text)
			}
		}
		d.readings, d.spellers = append(d.readings, r), append(d.spellers, speller{style: s, file: file, near: near})
	}
	d.choices = make([]choice, len(d.counts))
	return d
}

// spell returns the readings with their added lines spelled as chosen, and any reason to doubt that spelling.
func (d *draft) spell() (spelled []reading, doubt string) {
	choices := d.choices
	for i, r := range d.readings {
		s := d.spellers[i]
		r.lines = slices.Clone(r.lines)
		for at, l := range r.lines {
			if l.mark == '+' {
				r.lines[at].text, choices = s.spell(l.text, choices[0]), choices[1:]
			}
			if l.mark != '-' && !allBlank(l.text) {
				s.previous = r.lines[at].text
			}
		}
		spelled = append(spelled, r)
		doubt = cmp.Or(s.doubt, doubt)
	}
	return spelled, doubt
}

// write gives the file as the readings leave it, or nothing if they overlap.
func (d *draft) write(out *bytes.Buffer, spelled []reading) {
	out.Reset()
	at := 0
	for _, r := range append(spelled, reading{start: len(d.file.old), end: len(d.file.old)}) {
		if r.start < at {
			out.Reset()
			return
		}
		for _, l := range d.file.old[at:r.start] {
			out.WriteString(l)
		}
		out.WriteString(side(r.lines, '-'))
		at = r.end
	}
}

// vary calls try for each set of choices, among the lines from the first on, that departs from the likeliest at exactly
// the cost. A tail costs double, since few lines have one. It stops when try returns true.
func (d *draft) vary(first, cost int, try func() bool) bool {
	if cost == 0 {
		return try()
	}
	for slot := first; slot < 3*len(d.counts); slot++ {
		at, part := slot/3, slot%3
		left := cost - 1 - part/tailPart
		for c := uint8(1); c < d.counts[at][part] && left >= 0; c++ {
			d.choices[at][part] = c
			if d.vary(slot+1, left, try) {
				return true
			}
		}
		d.choices[at][part] = 0
	}
	return false
}

// prove searches, likeliest first, for the spelling that has the index line's hash.
func (j *job) prove(f *file, file habits) []reading {
	const dearest, lineCost = 6, 100
	tries := 1 << (4 * min(len(f.NewHash), 10)) / falseProofOdds
	var out bytes.Buffer
	var proof []reading
	j.budget.hashed += 2 * len(f.data)
	drafts := j.drafts(f, file)
	for cost := range dearest + 1 {
		for _, d := range drafts {
			over := d.vary(0, cost, func() bool {
				spelled, _ := d.spell()
				d.write(&out, spelled)
				if hasHash(out.Bytes(), f.NewHash) {
					proof = spelled
				}
				tries, j.budget.hashed = tries-1, j.budget.hashed-out.Len()-lineCost*len(d.counts)
				return proof != nil || tries <= 0 || j.budget.hashed <= 0
			})
			if over {
				j.noteSpelling(d, proof)
				return proof
			}
		}
	}
	return nil
}

// drafts crosses the hunks' readings with the styles that make a difference.
func (j *job) drafts(f *file, file habits) []*draft {
	const mostDraftLines = 2_000_000
	picks := make([]int, len(f.hunks))
	var styles []style
	seen := map[string]bool{}
	var out bytes.Buffer
	for _, s := range j.evidence.styles() {
		d := newDraft(f, file, picks, s)
		spelled, _ := d.spell()
		d.write(&out, spelled)
		if key := fmt.Sprintf("%x%t%t", sha1.Sum(out.Bytes()), s.collapsed, s.tabs.width > 0); !seen[key] {
			seen[key], styles = true, append(styles, s)
		}
	}
	var drafts []*draft
	lines := 0
	for more := true; more && len(drafts) < maxReadings && lines < mostDraftLines; more = nextPicks(picks, f.hunks) {
		for _, s := range styles {
			drafts = append(drafts, newDraft(f, file, picks, s))
			lines += len(drafts[len(drafts)-1].counts)
		}
	}
	return drafts
}

// nextPicks counts through every combination of the hunks' readings.
func nextPicks(picks []int, hunks []*hunk) bool {
	for i := range picks {
		picks[i]++
		if picks[i] < len(hunks[i].readings) {
			return true
		}
		picks[i] = 0
	}
	return false
}

// noteSpelling records the damage that only the proof has revealed.
func (j *job) noteSpelling(d *draft, proof []reading) {
	for i, r := range proof {
		for at, l := range r.lines {
			if received := d.readings[i].lines[at].text; l.mark == '+' && !j.evidence.has(Collapsed) {
				j.evidence.explain("+"+strings.TrimSuffix(l.text, "\n"), "+"+strings.TrimSuffix(received, "\n"))
			}
		}
	}
}
