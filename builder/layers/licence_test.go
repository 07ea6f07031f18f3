package layers

import (
	"reflect"
	"testing"

	"github.com/gpudeb/gpudeb/control/deb822"
)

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
