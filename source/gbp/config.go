// Package gbp knows git-buildpackage's conventions: its configuration, its tags, and the form of its patches.
// It runs no program.
package gbp

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// Config is what gbp.conf says of the things that concern gpudeb, with gbp's defaults for the rest.
type Config struct {
	// InRepository says that the tree or its repository has a gbp.conf of its own.
	InRepository bool

	UpstreamBranch string
	UpstreamTag    TagFormat
	Components     []string
	// NoPristineTar says that imports are expressly kept out of pristine-tar.
	NoPristineTar bool
	// TarballDir is where the orig tarballs are kept, besides the tree's parent. It is absolute, or "".
	TarballDir string

	// PatchNumbers says whether a new patch's name starts with its place in the series, and Renumber whether all do.
	PatchNumbers, Renumber bool
	PatchNumberFormat      string
	Abbrev                 int

	// TreeCode names the options in the tree's own files that would make gbp import-orig run the package's code.
	TreeCode []string
}

// setting is one option's value.
type setting struct {
	value  string
	inTree bool
}

// sections holds the options of each section. Later files override earlier ones, option by option.
type sections map[string]map[string]setting

// Load reads the files that gbp reads for the tree at root, whose git directory may be "".
func Load(root, gitDir string) (Config, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return Config{}, err
	}
	const usual = "/etc/git-buildpackage/gbp.conf:~/.gbp.conf:%(top_dir)s/.gbp.conf:%(top_dir)s/debian/gbp.conf:" +
		"%(git_dir)s/gbp.conf"
	all, c := sections{}, Config{}
	for pattern := range strings.SplitSeq(cmp.Or(os.Getenv("GBP_CONF_FILES"), usual), ":") {
		name := strings.NewReplacer("%(top_dir)s", root, "%(git_dir)s", cmp.Or(gitDir, os.DevNull)).Replace(pattern)
		data, err := files.Read(files.Disk, expandHome(name), limits.Text)
		if finding.From(err) != nil {
			return Config{}, err
		}
		if err != nil {
			continue // as in gbp
		}
		if err := all.read(name, data, strings.Contains(pattern, "%(top_dir)s")); err != nil {
			return Config{}, err
		}
		c.InRepository = c.InRepository || strings.Contains(pattern, "%(")
	}
	all.fill(&c, root)
	return c, nil
}

func expandHome(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return name
}

// read takes in a file in the format of Python's configparser.
func (all sections) read(name string, data []byte, inTree bool) error {
	if err := plaintext.Check(name, data, limits.Text); err != nil {
		return err
	}
	var section map[string]setting
	key, keyIndent := "", 0
	for i, line := range strings.Split(plaintext.Clean(string(data)), "\n") {
		text := strings.TrimSpace(line)
		indent, mark := len(line)-len(strings.TrimLeft(line, " \t")), strings.IndexAny(text, "=:")
		switch {
		case text == "" || text[0] == '#' || text[0] == ';':
		case key != "" && indent > keyIndent:
			if len(section[key].value) < longestValue {
				section[key] = setting{strings.TrimSpace(section[key].value + " " + text), inTree}
			}
		case text[0] == '[' && strings.Contains(text, "]"):
			title := text[1:strings.LastIndex(text, "]")]
			if all[title] == nil {
				all[title] = map[string]setting{}
			}
			section, key = all[title], ""
		case section != nil && mark > 0:
			key, keyIndent = strings.ToLower(strings.TrimSpace(text[:mark])), indent
			section[key] = setting{strings.TrimSpace(text[mark+1:]), inTree}
		default:
			return finding.Errorf("gbp-conf", "gbp cannot read this line").At(name, i+1).
				Remedyf("write NAME = VALUE, below a heading such as [DEFAULT]")
		}
	}
	return nil
}

// longestValue is where a value that goes on over many lines is cut off.
const longestValue = 64 << 10

// get returns an option as one of gbp's commands sees it.
func (all sections) get(command, key, usual string) setting {
	for _, title := range []string{command, "git-" + command, "gbp-" + command, "DEFAULT"} {
		if s, ok := all[title][key]; ok {
			return s
		}
	}
	return setting{value: usual}
}

func (all sections) fill(c *Config, root string) {
	isOn := func(command, key, usual string) bool {
		word, _, _ := strings.Cut(strings.ToLower(all.get(command, key, usual).value), " ")
		return word == "true" || word == "1"
	}
	c.UpstreamBranch = all.get("import-orig", "upstream-branch", "upstream").value
	c.UpstreamTag = TagFormat(all.get("import-orig", "upstream-tag", "upstream/%(version)s").value)
	if dir := expandHome(all.get("buildpackage", "tarball-dir", "").value); filepath.IsAbs(dir) {
		c.TarballDir = dir
	} else if dir != "" {
		c.TarballDir = filepath.Join(root, dir)
	}
	c.PatchNumbers, c.Renumber = isOn("pq", "patch-numbers", "true"), isOn("pq", "renumber", "false")
	c.NoPristineTar = !isOn("import-orig", "pristine-tar", "true")
	c.PatchNumberFormat = all.get("pq", "patch-num-format", "%04d-").value
	c.Abbrev, _ = strconv.Atoi(all.get("pq", "abbrev", "7").value)
	for _, key := range []string{"component", "components", "filter", "filters", "dch-opt", "dch-opts"} {
		s := all.get("import-orig", key, "")
		items, plain := parseList(s.value)
		if strings.HasPrefix(key, "component") {
			c.Components = append(c.Components, slices.DeleteFunc(items, func(name string) bool {
				return !filepath.IsLocal(name) || strings.Contains(name, "/")
			})...)
		}
		if s.inTree && !plain { // gbp has Python evaluate a list
			c.TreeCode = append(c.TreeCode, key)
		}
	}
	for _, hook := range []string{"postunpack", "postimport"} {
		if s := all.get("import-orig", hook, ""); s.inTree && s.value != "" {
			c.TreeCode = append(c.TreeCode, hook)
		}
	}
}

// parseList reads one item, or a Python list of them, and reports whether it holds nothing but strings.
func parseList(value string) (items []string, plain bool) {
	if !strings.HasPrefix(value, "[") {
		return strings.Fields(value), true
	}
	quoted := regexp.MustCompile(`'[^'\\]*'|"[^"\\]*"`)
	for _, item := range quoted.FindAllString(value, -1) {
		items = append(items, item[1:len(item)-1])
	}
	return items, strings.Trim(quoted.ReplaceAllString(value, ""), "[], \t") == ""
}

// PatchNumber is what gbp puts before the name of the patch at a place in the series, which counts from 1.
func (c Config) PatchNumber(place int) string {
	if !c.PatchNumbers {
		return ""
	}
	if !regexp.MustCompile(`^[\w.-]*%0?\d?d[\w.-]*$`).MatchString(c.PatchNumberFormat) {
		return fmt.Sprintf("%04d-", place)
	}
	return fmt.Sprintf(c.PatchNumberFormat, place)
}

// TagFormat is a pattern such as upstream/%(version)s.
type TagFormat string

// split returns the text around the version, and the character that the pattern writes as another, if any.
func (f TagFormat) split() (before, after, from, to string) {
	parts := regexp.MustCompile(`^(.*?)%\((h?)version(?:%([^%])%((?:[^%]|\\%)+))?\)s(.*)$`).FindStringSubmatch(string(f))
	switch {
	case parts == nil:
		return string(f), "", "", ""
	case parts[2] == "h":
		return parts[1], parts[5], ".", "-"
	}
	return parts[1], parts[5], parts[3], strings.ReplaceAll(parts[4], `\%`, "%")
}

// Tag names the tag of a version, with the characters that git forbids replaced as DEP-14 says.
func (f TagFormat) Tag(version string) string {
	before, after, from, to := f.split()
	version = strings.NewReplacer("~", "_", ":", "%").Replace(strings.ReplaceAll(version, from, to))
	for strings.Contains(version, "..") {
		version = strings.ReplaceAll(version, "..", ".#.")
	}
	return before + regexp.MustCompile(`\.(lock)?$`).ReplaceAllString(version, ".#$1") + after
}

// Glob matches the tags of versions, which start with a digit.
func (f TagFormat) Glob() string {
	before, after, _, _ := f.split()
	return before + "[0-9]*" + after
}

// Version is the reverse of Tag.
func (f TagFormat) Version(tag string) string {
	before, after, from, to := f.split()
	version := strings.TrimSuffix(strings.TrimPrefix(tag, before), after)
	return strings.NewReplacer("_", "~", "%", ":", ".#", ".").Replace(strings.ReplaceAll(version, to, from))
}
