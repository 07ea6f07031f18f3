package control

import (
	_ "embed" // for gpu-control.pl
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
)

// recordPrefix begins the last line of gpu.mk. A generated source has no debian/variants, so when it is built for yet
// another suite, this line is how it keeps its variant's name, targets and package variables.
const recordPrefix = "# gpudeb record: "

const recordVersion = 1

type record struct {
	Version   int           `json:"version"`
	Toolchain gpu.Toolchain `json:"toolchain"`
}

func (p *Packaging) readInherited() error {
	_, line, found := strings.Cut(p.files.text(settingsFile), "\n"+recordPrefix)
	if !found || p.files[variantsFile] != nil {
		return nil
	}
	var r record
	if err := json.NewDecoder(strings.NewReader(line)).Decode(&r); err != nil || r.Version != recordVersion {
		return finding.Errorf("generated-file", "its last line is damaged, or was written by a later gpudeb").
			At(settingsFile, 0)
	}
	p.inherited, p.Variants[0].Targets = &r.Toolchain, r.Toolchain.Targets
	return nil
}

// writeSettings adds gpu.mk and what goes with it, and makes debian/rules include it.
func (p *Packaging) writeSettings(files Files, f *Flavour) error {
	generated, err := f.Toolchain.DebianFiles()
	if err != nil {
		return err
	}
	if hook := p.debhelperHook(); hook != "" && (f.Toolchain.Label() != "" || files[siblingsFile] != nil) {
		generated["gpu-control.pl"] = completeControl
		generated["gpu.mk"] = fmt.Appendf(generated["gpu.mk"], "\nifndef gpu_control\ngpu_control := set\n"+
			"%s:\n\tperl debian/gpu-control.pl\n.DEFAULT_GOAL :=\nendif\n", hook)
	}
	for name, data := range generated {
		name = "debian/" + name
		banner, _, _ := strings.Cut(string(data), "\n")
		if files[name] != nil && !strings.HasPrefix(files.text(name), banner) {
			return finding.Errorf("generated-file", "gpudeb generates a file of this name, and would overwrite yours").
				At(name, 0).Remedyf("rename it")
		}
		files.Put(name, data)
	}
	line, err := json.Marshal(record{recordVersion, f.Toolchain})
	if err != nil {
		return err
	}
	extra := p.debhelperSettings(files, f.Variant)
	if _, kept, found := strings.Cut(p.files.text(settingsFile), debhelperOpening); found && p.inherited != nil {
		kept, _, _ = strings.Cut(kept, "\n"+recordPrefix)
		extra = debhelperOpening + kept
	}
	files.Put(settingsFile, fmt.Appendf(nil, "%s%s\n%s%s\n", files.text(settingsFile), extra, recordPrefix, line))
	return includeSettings(files)
}

// completeControl adds to the built packages' control files what only the build knows.
//
//go:embed gpu-control.pl
var completeControl []byte

func usesDH(rules string) bool { return regexp.MustCompile(`(?m)(^\t|;).*\bdh\s`).MatchString(rules) }

// debhelperHook returns a target that dh runs between writing a package's control file and packing it, and that the
// rules do not use. It is "" if they do not use dh, or at a level without such targets.
func (p *Packaging) debhelperHook() string {
	rules := p.files.text(rulesFile)
	if level, err := strconv.Atoi(strings.TrimSpace(p.files.text("debian/compat"))); err == nil && level < 10 {
		return ""
	}
	for _, hook := range []string{"after_dh_gencontrol", "before_dh_md5sums", "after_dh_md5sums", "before_dh_builddeb"} {
		if usesDH(rules) && !strings.Contains(rules, hook) {
			return "execute_" + hook
		}
	}
	return ""
}

const debhelperOpening = "\n# This source leaves out some packages of the packaging that it was made from.\n" +
	"ifndef gpu_debhelper\ngpu_debhelper := set\n"

// debhelperSettings keeps debhelper working as it does on the whole of debian/control, when a variant leaves stanzas
// out. With one stanza left, dh_auto_install would no longer install into debian/tmp, where the install file looks;
// and dh_missing would fail on the files of the packages that are gone.
func (p *Packaging) debhelperSettings(files Files, v *Variant) string {
	rules := files.text(rulesFile)
	if len(v.Binaries) == len(p.binaries) || !usesDH(rules) {
		return ""
	}
	text := debhelperOption(rules, "dh_missing", "--list-missing", "-arch", "-indep")
	only := p.binaries[slices.IndexFunc(p.binaries, func(b *binary) bool { return v.ships[b.name] != "" })]
	if len(v.Binaries) == 1 && (files["debian/"+v.Binaries[0]+".install"] != nil || files["debian/install"] != nil) {
		suffix := "-arch"
		if only.archs[0] == "all" {
			suffix = "-indep"
		}
		text += debhelperOption(rules, "dh_auto_install", "--destdir=debian/tmp", suffix)
	}
	return debhelperOpening + text + ".DEFAULT_GOAL :=\nendif\n" // which the first of those rules has become
}

// debhelperOption gives a command an option, inside the rules' own override if they have one, whose options win.
func debhelperOption(rules, command, option string, suffixes ...string) string {
	overridden := func(target string) bool {
		return regexp.MustCompile(`(?m)^([^\t#\n].*\s)?` + target + `(\s[^=\n]*)?:`).MatchString(rules)
	}
	target := "override_" + command
	if overridden(target) {
		suffixes = []string{""}
	}
	var text string
	for _, suffix := range suffixes {
		if overridden(target + suffix) {
			text += fmt.Sprintf("%s%s: export DH_OPTIONS += %s\n", target, suffix, option)
		} else {
			text += fmt.Sprintf("%s%s:\n\t%s %s\n", target, suffix, command, option)
		}
	}
	return text
}
