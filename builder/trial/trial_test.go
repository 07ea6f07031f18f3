package trial

import (
	"fmt"
	"testing"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
	"github.com/gpudeb/gpudeb/gpu/probe"
)

// The tests that need a system are in testdata/script/test.

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func TestOnlyWhatNeedsTheCellsPackagesIsInstalledAnew(t *testing.T) {
	index, err := archive.NewIndex("amd64", "Package: library\nArchitecture: all\nVersion: 1\n\n"+
		"Package: own\nArchitecture: all\nVersion: 1\nDepends: library\nProvides: virtual\n\n"+
		"Package: user\nArchitecture: all\nVersion: 1\nDepends: virtual\n\n"+
		"Package: far-user\nArchitecture: all\nVersion: 1\nPre-Depends: user\n\n"+
		"Package: either\nArchitecture: all\nVersion: 1\nDepends: own | library\n")
	if err != nil {
		t.Fatal(err)
	}
	var whole archive.Solution
	for _, name := range index.Names("") {
		whole.Install = append(whole.Install, index.Lookup(name)...)
	}
	early, late := split(whole, archive.Solution{}, "amd64", func(p *archive.Package) bool { return p.Name == "own" })
	expect(t, fmt.Sprint(namesOf(early.Install), namesOf(late.Install)), "[either library] [own user far-user]")
}

func TestLintiansErrorsFailAndItsRepeatsAreCounted(t *testing.T) {
	findings := readLintian("N: a note\nW: foo: no-manual-page [a]\nW: foo: no-manual-page [b]\nE: foo source: bad-thing\n")
	expect(t, findings, "foo: no-manual-page [a], and 1 more\nfoo source: bad-thing")
	expect(t, findings.Err(), "foo source: bad-thing")
}

func TestTheLinkersComplaintsAreRead(t *testing.T) {
	expect(t, readLinks("/x: /lib/libc.so.6: version `GLIBC_2.99' not found (required by /x)\n"+
		"\tlibcublas.so.11 => not found\n\tlibc.so.6 => /lib/libc.so.6 (0x7f)\n"+
		"undefined symbol: f\t(/x)\nundefined symbol: g, version V1\t(/x)\n"), "{[libcublas.so.11] [GLIBC_2.99] [f g]}")
}

func onH100(code, ptx []string) *trial {
	return &trial{
		Options: Options{GPU: &probe.Access{GPUs: []probe.GPU{{Vendor: "nvidia", Name: "H100", Target: "sm_90"}}}},
		subject: &subject{built: result.Result{
			Toolchain: gpu.Toolchain{Toolkit: gpu.CUDA}, DeviceCode: []devicecode.File{{Path: "/x", Code: code, PTX: ptx}},
		}},
	}
}

func TestOnlyCodeWithBothFormsRunsAgainThroughPTX(t *testing.T) {
	sm70, sm90 := []string{"sm_70"}, []string{"sm_90"}
	expect(t, onH100(sm90, sm70).forcePortable(), "[CUDA_FORCE_PTX_JIT=1]")
	expect(t, onH100(sm90, nil).forcePortable(), "[]")
	expect(t, onH100(sm70, sm70).forcePortable(), "[]")
	expect(t, onH100(sm70, sm70).onDevice([]result.Test{{Name: "a"}})[0].Title(), "a on H100, through PTX")
	_, hopeless := onH100(sm70, nil).checkDevice()
	expect(t, hopeless, "true")
}

func TestOnlyARealPassProvesAGPU(t *testing.T) {
	for verdict, want := range map[string]result.Verdict{
		"PASS": result.TestPassed, "PASS (superficial)": result.TestFailed, "SKIP exit status 77": result.TestFailed,
		"FLAKY non-zero exit status 1": result.TestFailed, "FAIL timed out": result.TestFailed,
	} {
		tests := onH100([]string{"sm_90"}, nil).onDevice([]result.Test{readVerdict("a", verdict, "")})
		expect(t, verdict+": "+string(tests[1].Status), verdict+": "+string(want))
	}
}
