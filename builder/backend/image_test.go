package backend

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/finding"
)

func TestLayersAreTakenFromAnImageOnlyIfTheyAreRight(t *testing.T) {
	f := newFixture(t)
	f.deb("changer", "1", "", map[string]string{
		"DEBIAN/postinst": "#!/bin/sh -e\nrm /etc/issue\nmv /usr/share/base-files /usr/share/moved\nchown 7:8 /usr/share/changer\n",
	})
	r := f.request("changer", `[ ! -e /etc/issue ]; [ ! -e /usr/share/base-files ]; [ -e /usr/share/moved/motd ]
		[ "$(stat -c %u:%g /usr/share/changer)" = 7:8 ]`)
	workspace, err := layers.Open(t.Context(), layers.Options{Cache: r.Cache, Target: r.Target})
	f.must(err)
	system, err := workspace.System(t.Context(), r.System())
	f.must(err)
	top := system.Layers[1]
	write := func(system layers.System) string {
		file := filepath.Join(t.TempDir(), "system.tar")
		_, err := workspace.WriteImage(t.Context(), file, layers.Image{Systems: []layers.NamedSystem{{System: system}}})
		f.must(err)
		return file
	}
	good := write(system)
	// This image claims that the base's files are the top layer.
	system.Layers = slices.Clone(system.Layers[:1])
	system.Layers[0].ID = top.ID
	mismatched := write(system)
	workspace.Close()

	data, err := os.ReadFile(good)
	f.must(err)
	const zstdMagic = "\x28\xb5\x2f\xfd"
	lastLayers := data[:bytes.LastIndex(data, []byte(zstdMagic))] // the very last is the one for loose files
	lastLayers[bytes.LastIndex(lastLayers, []byte(zstdMagic))+100] ^= 1
	damaged := filepath.Join(t.TempDir(), "damaged.tar")
	f.must(os.WriteFile(damaged, data, 0o644))

	for _, c := range []struct{ images, warnings []string }{
		{[]string{good + ".missing.tar", damaged, mismatched, good}, []string{"image-unreadable", "image-refused", "image-refused"}},
		{[]string{damaged}, []string{"image-refused"}},
	} {
		f.must(jail.RemoveAll(filepath.Dir(top.Root)))
		r.Cache.Images = c.images
		result := f.build(r)
		if got := tags(result.Findings); !slices.Equal(got, c.warnings) {
			t.Errorf("from %q: %v", c.images, result.Findings)
		}
		if from := result.Layers[1].Image; (from == good) != slices.Contains(c.images, good) || from != good && from != "" {
			t.Errorf("from %q, the layer of %q was taken", c.images, from)
		}
	}
}

func tags(findings finding.List) (list []string) {
	for _, f := range findings {
		list = append(list, f.Tag)
	}
	return list
}
