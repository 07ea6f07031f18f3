package gpu

import (
	"strings"
	"testing"
)

func FuzzReleasesAndTargets(f *testing.F) {
	f.Add("11.8.89~11.8.0-5", "sm_70 sm_90a compute_80 all-major")
	f.Add("1:6.4.3-1", "gfx90a:xnack- GFX1030 8.6")
	f.Fuzz(func(t *testing.T, version, words string) {
		release, err := ParseRelease(version)
		if again, _ := ParseRelease(release.String()); err == nil && again.String() != release.String() {
			t.Errorf("%q is read as %v, and that as %v", version, release, again)
		}
		_, _ = ParseGPU(words)
		for _, toolkit := range []Toolkit{CUDA, HIP} {
			targets, problems := ResolveTargets(toolkit, release, strings.Fields(words))
			if !problems.HasErrors() && strings.ContainsAny(strings.Join(targets, ""), "$`'\"<>;#\\() ") {
				t.Errorf("%q was accepted as %q", words, targets)
			}
		}
	})
}
