package gpu

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestParseRelease(t *testing.T) {
	for version, want := range map[string]string{
		"12": "12.0", "12.4": "12.4", "12.4.131~12.4.1-2": "12.4", "7.0.2+dfsg": "7.0", "12.10": "12.10",
		"": "", "x": "", "12x": "", "12.": "", "0.5": "", "99999999999999999999": "",
	} {
		if got, err := ParseRelease(version); got.String() != want || (err != nil) != (want == "") {
			t.Errorf("ParseRelease(%q) = %v, %v; want %q", version, got, err, want)
		}
	}
}

func TestResolveTargets(t *testing.T) {
	for _, test := range []struct {
		toolkit                  Toolkit
		release                  Release
		names, want, tag, saying string
	}{
		{CUDA, Release{12, 4}, "sm_90 sm_70 sm_90", "sm_70 sm_90", "", ""},
		{CUDA, Release{11, 8}, "all-major", "sm_35 sm_50 sm_60 sm_70 sm_80 sm_90", "", ""},
		{CUDA, Release{13, 0}, "all-major sm_89", "sm_75 sm_80 sm_89 sm_90 sm_100 sm_110 sm_120", "", ""},
		{CUDA, Release{11, 8}, "sm_100", "sm_100", "target-too-new", "the first release that can is 12.8"},
		{CUDA, Release{13, 0}, "sm_70", "sm_70", "target-dropped", "the last release that does is 12.9"},
		{CUDA, Release{12, 4}, "sm80", "sm80", "unknown-target", "did you mean sm_80?"},
		{CUDA, Release{12, 4}, "8.6", "8.6", "unknown-target", "did you mean sm_86?"},
		{CUDA, Release{12, 4}, "sm_85", "sm_85", "unknown-target", "has no target sm_85"},
		{CUDA, Release{12, 4}, "gfx90a", "gfx90a", "target-of-other-toolkit", "Toolkit: hip"},
		{CUDA, Release{14, 0}, "sm_130", "sm_130", "", ""},
		{CUDA, Release{14, 0}, "sm_70", "sm_70", "target-dropped", "the last release that does is 12.9"},
		{CUDA, Release{13, 2}, "sm_107", "sm_107", "target-too-new", "13.4"},
		{CUDA, Release{13, 0}, "sm_103f sm_103a sm_103", "sm_103 sm_103a sm_103f", "targets-exclude-each-other", "sm_103 beside sm_103f"},
		{CUDA, Release{13, 0}, "sm_100a sm_100f sm_103", "sm_100a sm_100f sm_103", "", ""},
		{HIP, Release{5, 7}, "gfx90a gfx90a:xnack-", "gfx90a gfx90a:xnack-", "targets-exclude-each-other", "remove one"},
		{HIP, Release{5, 7}, "gfx90a:xnack+ gfx90a:xnack-", "gfx90a:xnack+ gfx90a:xnack-", "", ""},
		{HIP, Release{5, 7}, "gfx1030:xnack+", "gfx1030:xnack+", "unknown-target", "has no feature xnack"},
		{HIP, Release{6, 4}, "gfx940", "gfx940", "target-dropped", "6.3"},
		{CUDA, Release{14, 0}, "all-major", "", "unknown-toolkit-release", "list the targets"},
		{HIP, Release{5, 2}, "all-major", "gfx803 gfx900 gfx906 gfx908 gfx90a gfx1010 gfx1030", "", ""},
		{HIP, Release{5, 7}, "gfx1100 gfx90a:xnack-", "gfx90a:xnack- gfx1100", "", ""},
		{HIP, Release{5, 2}, "gfx1100", "gfx1100", "target-too-new", "5.7"},
		{HIP, Release{6, 2}, "gfx1200", "gfx1200", "target-unconfirmed", "5.7 lacks it and 6.4 has it"},
		{OpenCL, Release{3, 0}, "sm_80", "", "targets-without-compiler", "remove Targets"},
	} {
		targets, findings := ResolveTargets(test.toolkit, test.release, strings.Fields(test.names))
		var tags []string
		for _, f := range findings {
			tags = append(tags, f.Tag)
		}
		if strings.Join(targets, " ") != test.want || strings.Join(tags, " ") != test.tag || !strings.Contains(findings.Error(), test.saying) {
			t.Errorf("%+v: got %v, %v", test, targets, findings)
		}
	}
}

func TestResolveChecksThePartsAgainstEachOther(t *testing.T) {
	for saying, toolchain := range map[string]Toolchain{
		"build with g++-11, or with CUDA 12.0 or later": {CUDA: Release{11, 8}, HostCompiler: Compiler{GCC, 12}},
		"cuDNN 8 does not work with CUDA 13.0":          {CUDA: Release{13, 0}, CuDNN: Release{8, 9}},
		"CUDA 14.0 is unknown":                          {CUDA: Release{14, 0}, HostCompiler: Compiler{GCC, 99}},
	} {
		toolchain.Toolkit = CUDA
		if _, findings := toolchain.Resolve(); len(findings) != 1 || !strings.Contains(findings.Error(), saying) {
			t.Errorf("want %q, got %v", saying, findings)
		}
	}
}

// The rows for sm_90 were seen on an H100.
func TestRuns(t *testing.T) {
	for _, test := range []struct {
		gpu, code, ptx string
		want           Fit
	}{
		{"sm_90", "sm_90a", "", Native},
		{"sm_90", "sm_52", "sm_52", ThroughPTX},
		{"sm_90", "", "sm_90a", ThroughPTX},
		{"sm_90", "sm_80 sm_86 sm_89", "", NoFit},
		{"sm_90", "sm_100f", "sm_100", NoFit},
		{"sm_89", "sm_80", "", Native},
		{"sm_80", "sm_86", "sm_86", NoFit},
		{"sm_87", "sm_80", "sm_80", ThroughPTX},
		{"sm_100", "sm_90a", "sm_90a", NoFit},
		{"sm_103", "sm_100f", "", Native},
		{"sm_103", "sm_100a", "", NoFit},
		{"sm_120", "", "sm_100f", NoFit},
		{"gfx90a", "gfx90a:xnack-", "", Native},
		{"gfx90a:xnack+", "gfx90a:xnack-", "", NoFit},
		{"gfx90a", "gfx90a:xnack+", "", NoFit},
		{"sm_110", "sm_101", "", Native},
		{"sm_101", "sm_110a", "", Native},
		{"gfx1031", "gfx1030", "", NoFit},
		{"gfx1031", "gfx10-3-generic", "", Native},
		{"gfx1031", "", AMDSPIRV, ThroughPTX},
		{"gfx900", "sm_90", "sm_50", NoFit},
	} {
		if got := Runs(test.gpu, strings.Fields(test.code), strings.Fields(test.ptx)); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestTheTableAgreesWithItself(t *testing.T) {
	for _, facts := range cudaReleases {
		if !slices.Contains(Targets(CUDA, facts.Release), facts.DefaultTarget) || facts.Driver != "" && CUDAOfDriver(facts.Driver) != facts.Release {
			t.Errorf("CUDA %s lacks its default target or does not run on its driver", facts.Release)
		}
	}
	for _, toolkit := range []Toolkit{CUDA, HIP} {
		for _, row := range targetRows(toolkit) {
			if !Known(toolkit, row.first) || row.evidence == "" || ToolkitOf(strings.Fields(row.names)[0]) != toolkit {
				t.Errorf("bad row %+v", row)
			}
		}
	}
}

func TestAStoredToolchainOpensWhole(t *testing.T) {
	const stored = `{"variant":"cuda","profile":"pkg.x.cuda","toolkit":"cuda","layout":"nvidia","cuda":"12.4","hip":"","opencl":"",` +
		`"cudnn":"9.1","nccl":"","tensorrt":"","host_compiler":{"family":"gcc","major":13},"targets":["sm_80"],"packages":{"a":"b"}}`
	want := Toolchain{
		Variant: "cuda", Profile: "pkg.x.cuda", Toolkit: CUDA, Layout: NVIDIALayout, CUDA: Release{12, 4}, CuDNN: Release{9, 1},
		HostCompiler: Compiler{GCC, 13}, Targets: []string{"sm_80"}, Packages: map[string]string{"a": "b"},
	}
	var got Toolchain
	if err := json.Unmarshal([]byte(stored), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
