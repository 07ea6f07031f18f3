package gbp

import (
	"reflect"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

func TestConfigurationIsReadAsGBPDoes(t *testing.T) {
	dir := treetest.New(t, treetest.Files{
		"home/.gbp.conf": "[DEFAULT]\nupstream-branch = mine\npostunpack = true\n[pq]\nabbrev = 9\n",
		"pkg/debian/gbp.conf": "\ufeff# Ours\r\n[DEFAULT]\r\nUpstream-Branch: upstream/latest\r\nabbrev = 12\r\n" +
			"component = [\r\n 'doc', \"data\",\r\n ]\r\n[git-buildpackage]\r\ntarball-dir = ../tarballs\r\n" +
			"[import-orig]\r\npostimport = dch\r\nfilter = [open('x')]\r\n[pq]\r\npatch-numbers = False # no\r\n",
		"git/gbp.conf": "[DEFAULT]\nupstream-tag = v%(version%~%-)s\n",
	})
	t.Setenv("HOME", dir+"/home")
	got, err := Load(dir+"/pkg", dir+"/git")
	treetest.Must(t, err)
	want := Config{
		InRepository: true, UpstreamBranch: "upstream/latest", UpstreamTag: "v%(version%~%-)s",
		Components: []string{"doc", "data"}, TarballDir: dir + "/tarballs", PatchNumberFormat: "%04d-", Abbrev: 9,
		TreeCode: []string{"filter", "postimport"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func FuzzConfig(f *testing.F) {
	f.Add("[DEFAULT]\ncomponent = ['a',\n 'b']\nupstream-tag = %(version%.%\\%)s\n[pq]\npatch-num-format: %2d_\n")
	f.Fuzz(func(t *testing.T, text string) {
		all, c := sections{}, Config{}
		if err := all.read("gbp.conf", []byte(text), true); err != nil && finding.From(err) == nil {
			t.Fatal(err)
		}
		all.fill(&c, "/")
		c.UpstreamTag.Version(c.UpstreamTag.Tag("1.0"))
		if number := c.PatchNumber(3); strings.ContainsAny(number, "/%") {
			t.Errorf("a patch's name would start with %q", number)
		}
	})
}

func TestTagsAreNamedAsDEP14Says(t *testing.T) {
	for _, c := range []struct{ format, version, tag string }{
		{"upstream/%(version)s", "1.0~rc1+dfsg", "upstream/1.0_rc1+dfsg"},
		{"%(version)s", "0...0.lock", "0.#.#.0.#lock"},
		{"libfoo-%(hversion)s", "1.8.1", "libfoo-1-8-1"},
		{"v%(version%.%_)s", "1.2.3", "v1_2_3"},
	} {
		if f := TagFormat(c.format); f.Tag(c.version) != c.tag || f.Version(c.tag) != c.version {
			t.Errorf("%v: got %s and %s", c, f.Tag(c.version), f.Version(c.tag))
		}
	}
}
