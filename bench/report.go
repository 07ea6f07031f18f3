package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
)

// benchReport times the commands around a build, which have no peer.
func benchReport(s *session) {
	for _, cells := range []int{10, 100, 1000} {
		dir := filepath.Join(s.dir, fmt.Sprint(cells))
		for i := range cells {
			writeResult(dir, fmt.Sprintf("suite%d/variant%d", i/10, i%10))
		}
		s.report(fmt.Sprintf("Report of %d cells, in every form", cells), s.time(job{runs: 5,
			command: []string{s.gpudeb, "report", dir, "--html=r.html", "--junit=r.xml", "--markdown=r.md"}}))
	}
	s.report("Help", s.time(job{runs: 21, command: []string{s.gpudeb, "--help"}}))
	s.report("Completing an option", s.time(job{runs: 21, command: []string{s.gpudeb, "__complete", "build", "--s"}}))
}

// writeResult records a CUDA cell with three libraries and a warning.
func writeResult(out, id string) {
	library := devicecode.File{Package: "libdemo_1_amd64.deb", Path: "/usr/lib/libdemo.so",
		Code: []string{"sm_70", "sm_90"}, PTX: []string{"sm_90"}, Runs: map[string]gpu.Fit{}}
	for _, name := range library.GPUs() {
		library.Runs[name] = gpu.Runs(name, library.Code, library.PTX)
	}
	r := result.New(id)
	r.Source, r.Version, r.Status, r.Seconds = "demo", "1-1", result.Built, 60
	r.DeviceCode = slices.Repeat([]devicecode.File{library}, 3)
	r.Findings = finding.List{finding.Warnf("demo", "a warning")}
	check(os.MkdirAll(filepath.Join(out, id), 0o755))
	check(r.Write(filepath.Join(out, id)))
}
