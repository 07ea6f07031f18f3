package control

import (
	"testing"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/treetest"
	"github.com/gpudeb/gpudeb/patches/dep3"
)

func FuzzRulesAndOnlyFor(f *testing.F) {
	f.Add("#!/usr/bin/make -f\nP = libfoo0\nifneq ($(A),)\noverride_dh_install-arch:\n\tdh_install \\\n -p$(P)\nendif\n", "cuda (<< 12) | hip, debian (>= 13)")
	f.Fuzz(func(t *testing.T, rules, condition string) {
		_, rulesErr := Read(debian(treetest.Files{"control": libraryControl, "variants": libraryVariants, "rules": rules}))
		parsed, conditionErr := OnlyFor("p", dep3.Parse([]byte("Only-For: "+condition)))
		for _, err := range []error{rulesErr, conditionErr} {
			if err != nil && finding.From(err) == nil {
				t.Fatalf("not a finding: %v", err)
			}
		}
		if conditionErr == nil {
			parsed.Holds(&Flavour{}, "debian", "13")
		}
	})
}
