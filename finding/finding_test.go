package finding

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
)

func TestTextSaysWhereWhatAndWhatNext(t *testing.T) {
	f := Errorf("conflict", "hunk 2 does not match\nclosest text is at line 9").At("a.patch", 41).Remedyf("run: gpudeb push --merge")
	const below = "\n  closest text is at line 9\n  run: gpudeb push --merge"
	if got, want := f.Error(), "a.patch:41: hunk 2 does not match"+below; got != want {
		t.Errorf("Error() = %q, want %q", got, want)
	}
	if got, want := f.Labelled(), "a.patch:41: error: hunk 2 does not match [conflict]"+below; got != want {
		t.Errorf("Labelled() = %q, want %q", got, want)
	}
}

func TestOnlyErrorsAreVerdicts(t *testing.T) {
	if err := (List{Warnf("w", "minor")}).Err(); err != nil {
		t.Errorf("a warning gave the error %v", err)
	}
	wrapped := fmt.Errorf("cell: %w", List{Warnf("w", "minor"), Errorf("e", "grave")}.Err())
	if got := From(wrapped); len(got) != 1 || got[0].Tag != "e" {
		t.Errorf("From = %v, want the one error", got)
	}
	if got := From(errors.New("disk on fire")); got != nil {
		t.Errorf("From(tool failure) = %v", got)
	}
}

func TestEmptyListIsAJSONArray(t *testing.T) {
	if got, _ := json.Marshal(List(nil)); string(got) != "[]" {
		t.Errorf("got %s", got)
	}
}

func TestPlacingNoFindingsGivesNil(t *testing.T) {
	if got := List(nil).At("a.patch", 3); got != nil {
		t.Errorf("got %#v", got)
	}
	if got := (List{Warnf("w", "minor")}).At("a.patch", 3).Error(); got != "a.patch:3: minor" {
		t.Errorf("got %q", got)
	}
}
