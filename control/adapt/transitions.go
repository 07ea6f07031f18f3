package adapt

import (
	"slices"
	"strings"
	"unicode"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// time64Dpkg is the dpkg-dev that made time_t 64 bits wide. Packagings depend on it only to mark that transition.
const time64Dpkg = "1.22.5"

// predatesTransitions reports whether the target is from before 2024, when Debian and Ubuntu widened time_t and
// moved all files into /usr.
func (p *Packaging) predatesTransitions() bool { return p.targetIsBelow("dpkg-dev", time64Dpkg+"~") }

// undoTime64 gives each library that was renamed for the transition its old name, which the target's packages use.
func (p *Packaging) undoTime64() error {
	if !p.predatesTransitions() {
		return nil
	}
	oldNames := map[string]string{}
	err := p.editControl(func(source *deb822.Paragraph, binaries []*deb822.Paragraph) {
		isMarker := func(r relation.Relation) bool {
			return r.Name == "dpkg-dev" && r.Op == ">=" && strings.TrimSuffix(r.Version, "~") == time64Dpkg
		}
		if remove(source, buildDepends, isMarker) != nil {
			p.record(KindTime64, "Drop dpkg-dev (>= %s), which only marks the 64-bit time_t transition", time64Dpkg)
		}
		p.undoShlibmove(source)
		for _, binary := range binaries {
			name := binary.Get("Package")
			old := p.nameBeforeTime64(name, binary)
			if old == "" || slices.ContainsFunc(binaries, func(b *deb822.Paragraph) bool { return b.Get("Package") == old }) {
				continue
			}
			oldNames[name] = old
			remove(binary, append([]string{"Provides"}, displaced...), named(old))
			remove(binary, []string{"Provides"}, named("${t64:Provides}"))
			binary.Delete("X-Time64-Compat")
			p.record(KindTime64, "Rename %s to %s, as %s is from before the 64-bit time_t transition", name, old, p.suites.Name)
		}
	})
	if err != nil {
		return err
	}
	if err := p.rename(oldNames); err != nil {
		return err
	}
	return p.editNeeds(eachRelation(p.dependencyBeforeTime64))
}

// undoShlibmove takes from d-shlibmove, which works out a library's package name itself, the option that adds t64.
func (p *Packaging) undoShlibmove(source *deb822.Paragraph) {
	const firstWithOption = "0.106"
	if !p.editRules(`(d-shlibmove(?:[^\n]|\\\n)*?)(?:\\\n[ \t]*)? ?--t64\b ?`, "$1 ") {
		return
	}
	editItems(source, buildDepends, eachRelation(func(r relation.Relation) (relation.Relation, bool) {
		if r.Name == "d-shlibs" && strings.TrimSuffix(r.Version, "~") == firstWithOption {
			r.Op, r.Version = "", ""
		}
		return r, true
	}))
	p.record(KindTime64, "Run d-shlibmove without --t64")
}

// nameBeforeTime64 returns the name that a library had, or "" if nothing shows that it was renamed. That is mostly its
// name without t64, but the transition also replaced the marks of earlier ones, as in libfoo1v5.
func (p *Packaging) nameBeforeTime64(name string, stanza fielder) string {
	at := strings.LastIndex(name, "t64")
	if at <= 0 {
		return ""
	}
	if stated := stanza.Get("X-Time64-Compat"); plaintext.IsPackageName(stated) {
		return stated
	}
	stem, ending := name[:at], name[at+len("t64"):]
	plain := strings.TrimSuffix(stem, "-") + ending
	var replaced []string
	for _, r := range relationsIn(stanza, "Provides", "Breaks", "Conflicts", "Replaces") {
		mark, hasStem := strings.CutPrefix(strings.TrimSuffix(r.Name, ending), strings.TrimSuffix(stem, "-"))
		isMark := hasStem && len(mark) <= len("ldbl") && strings.IndexFunc(mark, unicode.IsLetter) == 0
		if r.Name != name && (r.Name == plain || isMark) {
			replaced = append(replaced, r.Name)
		}
	}
	for _, old := range append(replaced, plain) {
		if len(p.suites.Target.Lookup(old)) > 0 {
			return old
		}
	}
	return append(replaced, "")[0]
}

func (p *Packaging) rename(newNames map[string]string) error {
	if len(newNames) == 0 {
		return nil
	}
	packaging, err := control.Read(p.Files)
	if err != nil {
		return err
	}
	p.Files = packaging.Rename(newNames)
	for later, name := range newNames {
		if strings.TrimSuffix(later, "t64") == name { // the rules may put the name together, as in libfoo$(SOVERSION)t64
			p.editRules(`(lib[^\s/]*[)}*])t64\b`, "$1")
		}
		// The transition gave each library this override, which is now unused.
		const override = "package-name-doesnt-match-sonames"
		file := "debian/" + name + ".lintian-overrides"
		if text := string(p.Files[file].Content()); strings.Count(text, "\n") == 1 && strings.Contains(text, override) {
			delete(p.Files, file)
		}
	}
	return nil
}

// dependencyBeforeTime64 follows the rename in a dependency on another source's library.
func (p *Packaging) dependencyBeforeTime64(r relation.Relation) (relation.Relation, bool) {
	if !strings.Contains(r.Name, "t64") || p.targetHas(r.Name) {
		return r, true
	}
	var stanza deb822.Stanza
	if library := p.inOrigin(r.Name); library != nil {
		stanza = deb822.Stanza(library.Stanza())
	}
	if old := p.nameBeforeTime64(r.Name, stanza); old != "" {
		p.record(KindTime64, "Depend on %s in place of %s, its name after the 64-bit time_t transition", old, r.Name)
		r.Name = old
	}
	return r, true
}

// undoUsrMove turns off the helper that moves files from / to /usr.
func (p *Packaging) undoUsrMove() error {
	if !p.predatesTransitions() {
		return nil
	}
	return p.editControl(func(source *deb822.Paragraph, _ []*deb822.Paragraph) {
		found := []bool{
			remove(source, buildDepends, named("dh-sequence-movetousr")) != nil,
			p.editRules(`(--with[= ]+(?:[\w-]+,)*)movetousr,`, "$1"),
			p.editRules(`(--with[= ]+[\w,-]+),movetousr\b`, "$1"),
			p.editRules(` +--with[= ]+movetousr\b`, ""),
			p.editRules(`(?m)^\tdh_movetousr\b[^\\\n;&|]*\n`, ""),
		}
		if slices.Contains(found, true) {
			p.record(KindUsrMove, "Do not move files into /usr, since they must stay where %s has them", p.suites.Name)
		}
	})
}
