//go:build archive

package source

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

// The reasons why a generated twin differs from the one that Debian keeps by hand.
const (
	recorded   = "gpudeb records the toolkit in the binaries"
	ownBranch  = "Debian keeps this twin on a git branch; a generated twin has no repository but the base's"
	drifted    = "the base has raised this bound since the twin was last copied from it"
	wholeTwin  = "Toolkit applies to the whole twin, whatever other profiles are on"
	comesAlong = "libnvidia-ml-dev depends on it"
)

// TestTwinsEqualTheArchives generates three of trixie's hand-kept twins from their base packages. Each base gets a
// variants file, the twin's own stanzas under a build profile, and profiles on the dependencies of only one of the two.
func TestTwinsEqualTheArchives(t *testing.T) {
	for _, c := range []struct {
		base, variant, variants string
		notInTwin               []string
		onlyInTwin              string
		differences             map[string]string
	}{
		{
			base: "gloo", variant: "cuda",
			variants:    "Toolkit: cuda, nccl\nRename: libgloo0 libgloo-cuda-0, libgloo-dev libgloo-cuda-dev\n",
			differences: map[string]string{"+source: xb-x-gpu-toolkit": recorded},
		},
		{
			base: "hwloc", variant: "contrib", variants: "Toolkit: cudart, nvml\n",
			onlyInTwin: "librocm-smi-dev [linux-any] <pkg.hwloc.contrib !pkg.hwloc.minimum>",
			differences: map[string]string{
				"+source: xb-x-gpu-toolkit": recorded, "~source: vcs-git": ownBranch, "~source: vcs-browser": ownBranch,
				"+source: build-depends: nvidia-cuda-dev": wholeTwin, "-source: build-depends: nvidia-cuda-dev <!pkg.hwloc.minimum>": wholeTwin,
				"+source: build-depends: libnvidia-ml-dev": wholeTwin, "-source: build-depends: libnvidia-ml-dev <!pkg.hwloc.minimum>": wholeTwin,
				"-source: build-depends: libnvidia-ml1 <!pkg.hwloc.minimum>": comesAlong,
			},
		},
		{
			base: "stdgpu", variant: "contrib", variants: "Toolkit: cuda\n",
			notInTwin: []string{"hipcc", "libamdhip64-dev", "librocthrust-dev", "libgtest-dev"},
			differences: map[string]string{
				"+source: xb-x-gpu-toolkit": recorded, "~source: vcs-git": ownBranch,
				"+source: build-depends: cmake (>= 3.26.4-3~)": drifted, "-source: build-depends: cmake": drifted,
			},
		},
	} {
		t.Run(c.base, func(t *testing.T) {
			base, index := fromTrixie(t, c.base)
			byHand, _ := fromTrixie(t, c.base+"-"+c.variant)
			files := maps.Clone(base.files)
			files.Put("debian/variants", []byte("Variant: "+c.variant+"\n"+c.variants))
			merged, profile := stanzasOf(t, files), "pkg."+c.base+"."+c.variant
			merged.Paragraphs[0].EditItems("Build-Depends", func(item deb822.Item) string {
				either := strings.Split(item.Text, " | ")
				for i, text := range either {
					if slices.Contains(c.notInTwin, strings.Fields(text)[0]) {
						either[i] = withProfile(text, "!"+profile)
					}
				}
				return strings.Join(either, " | ")
			})
			if c.onlyInTwin != "" {
				merged.Paragraphs[0].AddItems("Build-Depends", c.onlyInTwin)
			}
			if !strings.Contains(c.variants, "Rename") {
				for _, stanza := range stanzasOf(t, byHand.files).Paragraphs[1:] {
					stanza.Set("Build-Profiles", withProfile(stanza.Get("Build-Profiles"), profile))
					stanza.EditItems("Section", func(item deb822.Item) string { return strings.TrimPrefix(item.Text, "contrib/") })
					merged.Paragraphs = append(merged.Paragraphs, stanza)
				}
			}
			files.Put(controlFile, merged.Bytes())

			packaging, err := control.Read(files)
			treetest.Must(t, err)
			flavour, findings := packaging.Resolve(packaging.Variants[1], index, nil)
			treetest.Must(t, findings.Err())
			generated, err := packaging.Render(flavour, base.Version)
			treetest.Must(t, err)
			got := differences(meaning(t, stanzasOf(t, generated)), meaning(t, stanzasOf(t, byHand.files)))
			if want := slices.Sorted(maps.Keys(c.differences)); !slices.Equal(got, want) {
				t.Errorf("the differences are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		})
	}
}

func fromTrixie(t *testing.T, name string) (*Package, *archive.Index) {
	t.Helper()
	cache, err := os.UserCacheDir()
	treetest.Must(t, err)
	cache = filepath.Join(cache, "gpudeb")
	client, err := archive.New(t.Context(), archive.Options{CacheDir: cache, Arch: "amd64"})
	treetest.Must(t, err)
	p, err := Load(t.Context(), name+"/trixie", Options{CacheDir: cache, Archive: client})
	treetest.Must(t, err)
	suite, err := archive.LookupSuite("trixie")
	treetest.Must(t, err)
	target, err := client.Target(suite)
	treetest.Must(t, err)
	index, err := target.Index(t.Context())
	treetest.Must(t, err)
	return p, index
}

func stanzasOf(t *testing.T, files control.Files) *deb822.File {
	t.Helper()
	stanzas, err := deb822.Parse(controlFile, files.Follow(controlFile).Content())
	treetest.Must(t, err)
	return stanzas
}

// withProfile adds a term to a relation's or a field's one group of profiles.
func withProfile(text, term string) string {
	if strings.HasSuffix(text, ">") {
		return strings.TrimSuffix(text, ">") + " " + term + ">"
	}
	return text + " <" + term + ">"
}

// meaning flattens a control file to its facts: each relation on its own, and each other field with its value.
func meaning(t *testing.T, file *deb822.File) map[string]string {
	t.Helper()
	facts := map[string]string{}
	for i, stanza := range file.Paragraphs {
		owner := stanza.Get("Package")
		if i == 0 {
			owner = "source"
		}
		for _, field := range stanza.Fields {
			key := owner + ": " + strings.ToLower(field.Name)
			if !slices.ContainsFunc([]string{"depends", "conflicts", "replaces", "breaks", "provides"}, func(kind string) bool { return strings.Contains(key, kind) }) {
				facts[key] = strings.Join(strings.Fields(field.Value()), " ")
				continue
			}
			list, err := relation.Parse(field.Value())
			treetest.Must(t, err)
			for _, item := range list {
				facts[fmt.Sprint(key, ": ", item)] = ""
			}
		}
	}
	return facts
}

// differences marks what only ours has with +, what only theirs has with -, and other values with ~.
func differences(ours, theirs map[string]string) []string {
	var found []string
	for key, value := range ours {
		if other, both := theirs[key]; !both {
			found = append(found, "+"+key)
		} else if other != value {
			found = append(found, "~"+key)
		}
	}
	for key := range theirs {
		if _, both := ours[key]; !both {
			found = append(found, "-"+key)
		}
	}
	slices.Sort(found)
	return found
}
