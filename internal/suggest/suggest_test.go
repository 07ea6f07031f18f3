package suggest

import "testing"

func TestHint(t *testing.T) {
	valid := []string{"Toolkit", "Targets", "Rename"}
	for word, want := range map[string]string{
		"tookit":     "did you mean Toolkit?",
		"TARGET":     "did you mean Targets?",
		"Maintainer": "choose from: Toolkit, Targets, Rename",
	} {
		if got := Hint(word, valid); got != want {
			t.Errorf("Hint(%q) = %q, want %q", word, got, want)
		}
	}
}
