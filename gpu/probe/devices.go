package probe

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/tool"
)

// GPU is one device.
type GPU struct {
	Vendor string `json:"vendor"` // nvidia, amd or intel
	Name   string `json:"name"`
	Target string `json:"target"` // such as sm_90 or gfx90a; only the vendor's compute driver tells
	Bus    string `json:"bus"`    // its PCI address
}

// Driver is NVIDIA's driver.
type Driver struct {
	Version string `json:"version"`
	// CUDA is the newest known release that came with this driver or an older one.
	CUDA gpu.Release `json:"cuda"`
}

func newDriver(version string) Driver {
	return Driver{Version: version, CUDA: gpu.CUDAOfDriver(version)}
}

func (d Driver) check(cuda gpu.Release) finding.List {
	facts, known := gpu.LookUpCUDA(cuda)
	if d.Version == "" || !known || facts.Driver == "" || !d.CUDA.Before(cuda) {
		return nil
	}
	effect := "its programs will not start"
	if d.CUDA.Major == cuda.Major && cuda.Major >= 11 { // NVIDIA's minor version compatibility
		effect = "its machine code runs, but not its PTX"
	}
	return finding.List{finding.Warnf("driver-too-old", "driver %s is older than CUDA %s, so %s",
		d.Version, cuda, effect).Remedyf("install driver %s or later", facts.Driver)}
}

// nvidiaDriverVersion reads the loaded module's version, and failing that the installed library's.
func (s system) nvidiaDriverVersion() string {
	for _, word := range strings.Fields(after(s.text("/proc/driver/nvidia/version"), "NVRM version:")) {
		if _, err := gpu.ParseRelease(word); err == nil && strings.Contains(word, ".") {
			return word
		}
	}
	_, version, _ := strings.Cut(path.Base(s.resolve(s.findShared(s.libraryDirs(), "libcuda.so.1"))), "libcuda.so.")
	if !strings.Contains(version, ".") {
		return ""
	}
	return version
}

// findGPUs lists the PCI bus's GPUs, with what the loaded drivers add.
func (s system) findGPUs() []GPU {
	gpus := []GPU{}
	for _, dir := range s.under("/", "/sys/bus/pci/devices/*") {
		class := s.text(dir + "/class")
		vendor := map[string]string{"0x10de": "nvidia", "0x1002": "amd", "0x8086": "intel"}[s.text(dir+"/vendor")]
		// Displays, and the "processing accelerators" that AMD's Instinct cards are.
		if vendor != "" && (strings.HasPrefix(class, "0x03") || vendor == "amd" && strings.HasPrefix(class, "0x12")) {
			name := cmp.Or(s.text(dir+"/product_name"), "device "+s.text(dir+"/device"))
			gpus = append(gpus, GPU{Vendor: vendor, Name: name, Bus: path.Base(dir)})
		}
	}
	for _, dir := range s.under("/", "/proc/driver/nvidia/gpus/*") {
		gpus = merge(gpus, GPU{Vendor: "nvidia", Name: after(s.text(dir+"/information"), "Model:"), Bus: path.Base(dir)})
	}
	// As the kernel's kfd_topology.c writes them. A CPU's node has the version 0.
	for _, dir := range s.under("/", "/sys/class/kfd/kfd/topology/nodes/*") {
		properties := s.text(dir + "/properties")
		if version := numberAfter(properties, "gfx_target_version"); version > 0 {
			domain, location := max(0, numberAfter(properties, "domain")), max(0, numberAfter(properties, "location_id"))
			gpus = merge(gpus, GPU{
				Vendor: "amd", Target: fmt.Sprintf("gfx%d%x%x", version/10000, version/100%100, version%100),
				Bus: fmt.Sprintf("%04x:%02x:%02x.%x", domain, location>>8, location>>3&0x1f, location&7),
			})
		}
	}
	return gpus
}

// merge adds a GPU, or what is newly known of one that is listed.
func merge(gpus []GPU, found GPU) []GPU {
	at := slices.IndexFunc(gpus, func(g GPU) bool { return g.Bus == found.Bus })
	if at < 0 {
		return append(gpus, found)
	}
	gpus[at].Name, gpus[at].Target = cmp.Or(found.Name, gpus[at].Name), cmp.Or(found.Target, gpus[at].Target)
	return gpus
}

// askNVIDIA adds the compute capabilities, which no file tells.
func (r *Result) askNVIDIA(ctx context.Context) {
	smi := tool.Tool{Name: "nvidia-smi", Package: "nvidia-smi"}
	if smi.Check() != nil {
		if slices.ContainsFunc(r.GPUs, func(g GPU) bool { return g.Vendor == "nvidia" }) {
			r.Findings = append(r.Findings, finding.Warnf("gpu-target-unknown",
				"the NVIDIA GPU's target cannot be read without nvidia-smi").Remedyf("to install it: apt install nvidia-smi"))
		}
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	const query = "--query-gpu=pci.bus_id,compute_cap,driver_version,name"
	out, err := tool.Output(smi.Command(ctx, query, "--format=csv,noheader"))
	if err != nil { // it explains itself on stdout
		r.Findings = append(r.Findings, finding.Warnf("gpu-target-unknown", "%v\n%s", err, strings.TrimSpace(string(out))))
		return
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.SplitN(strings.TrimSpace(line), ", ", 4)
		if len(fields) < 4 {
			continue
		}
		// nvidia-smi writes the PCI domain with eight digits, and the kernel with four.
		bus := strings.ToLower(fields[0][max(0, len(fields[0])-len("0000:00:00.0")):])
		target, _ := gpu.ParseGPU(fields[1])
		r.GPUs = merge(r.GPUs, GPU{Vendor: "nvidia", Name: fields[3], Target: target, Bus: bus})
		r.Driver = newDriver(fields[2])
	}
}
