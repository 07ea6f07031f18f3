package sandbox

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/finding"
)

func TestAStoredLayerStillOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/layer-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	cache := Cache{Dir: t.TempDir()}
	if err := writeFiles(cache.Dir, map[string]string{"layers/k/layer.json": string(stored), "layers/k/synced": ""}); err != nil {
		t.Fatal(err)
	}
	want := manifest{Version: 1, Licences: []string{"nvidia-cudnn"}, Boot: "00000000-0000-0000-0000-000000000000", Layer: Layer{
		Key: "865d9f48380000b17cd1409b", Kind: KindToolkit, Suite: "trixie", Parent: "9daeace2113c447aaa87a3ac",
		Packages: []string{"nvidia-cudnn=9.0.0.312~cuda12+1"}, Size: 4096,
	}}
	if got, whole := cache.readLayer("k"); !whole || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, whole)
	}
}

var templateCases = []struct{ name, fields, yes string }{
	{"a choice", "Type: select\nChoices: I Decline, I Agree\nDescription: Do you agree to the License?", "I Agree"},
	{"a refusal that names the act", "Type: select\nChoices: I don't accept, I accept\nDescription: The licence:", "I accept"},
	{"stored values", "Type: select\nChoices-C: n, y\nChoices: No, Yes\nDescription: Accept the EULA?", "y"},
	{"yes or no", "Type: boolean\nDescription: Do you accept the license terms?", "true"},
	{"the licence's text", "Type: note\nDescription: License Agreement", ""},
	{"another question", "Type: boolean\nDescription: Accept connections?", ""},
}

func TestLicenceQuestionsAreRecognised(t *testing.T) {
	for _, c := range templateCases {
		var want licences
		if c.yes != "" {
			want = licences{{"p", "p/q", c.yes}}
		}
		if got := licenceQuestions("p", "Template: p/text\nType: note\n\nTemplate: p/q\n"+c.fields+"\n"); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", c.name, got, want)
		}
	}
}

func FuzzLicenceQuestions(f *testing.F) {
	for _, c := range templateCases {
		f.Add("Template: p/q\n" + c.fields)
	}
	f.Fuzz(func(t *testing.T, templates string) {
		answers := licenceQuestions("p", templates).answers()
		if _, err := deb822.Parse("answers", []byte(answers)); err != nil {
			t.Errorf("%v in %q", err, answers)
		}
	})
}

func TestAFileListCannotLeadElsewhere(t *testing.T) {
	for _, name := range []string{"../up", "/etc/passwd", "..", "-option"} {
		dir := t.TempDir()
		if err := writeFiles(dir, map[string]string{"p.dsc": "Source: p\nFiles:\n 0 1 " + name + "\n"}); err != nil {
			t.Fatal(err)
		}
		if _, _, err := readFileList(dir, "p.dsc"); finding.From(err) == nil || !strings.Contains(err.Error(), "p.dsc:2") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTheTreeIsNamedAsDpkgSourceNamesIt(t *testing.T) {
	for version, want := range map[string]string{"1.0": "p-1.0", "2:1.0-rc-3~bpo12+1": "p-1.0-rc"} {
		if got := (sourcePackage{name: "p", version: version}).treeName(); got != want {
			t.Errorf("%s: got %s, want %s", version, got, want)
		}
	}
}
