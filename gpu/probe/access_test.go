package probe

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/internal/files"
)

// machine makes a system of the given files. Those whose text is "ELF" are copies of the test's own program,
// and those whose text is "-> TARGET" are links.
func machine(t *testing.T, texts map[string]string) (Access, error) {
	t.Helper()
	s := system{root: t.TempDir(), getenv: func(string) string { return "" }}
	if err := files.WriteTexts(s.root, texts); err != nil {
		t.Fatal(err)
	}
	for name, text := range texts {
		target, isLink := strings.CutPrefix(text, "-> ")
		if text != "ELF" && !isLink {
			continue
		}
		if err := os.Remove(filepath.Join(s.root, name)); err != nil {
			t.Fatal(err)
		}
		create := func(to string) error { return files.Copy("/proc/self/exe", to, 0o644) }
		if isLink {
			create = func(to string) error { return os.Symlink(target, to) }
		}
		if err := create(filepath.Join(s.root, name)); err != nil {
			t.Fatal(err)
		}
	}
	return s.access(Result{GPUs: s.findGPUs()})
}

func nvidiaMachine(more map[string]string) map[string]string {
	texts := map[string]string{
		"proc/driver/nvidia/gpus/0000:01:00.0/information": "Model: NVIDIA H100\n",

		"dev/nvidiactl": "", "dev/nvidia0": "", "dev/nvidia-uvm": "", "dev/sda": "",
		"etc/ld.so.conf":                         "/lib32\n/opt/driver\n",
		"lib32/libcuda.so.1":                     "not for this machine",
		"opt/driver/libcuda.so.1":                "ELF",
		"opt/driver/libnvidia-opencl.so.1":       "ELF",
		"opt/driver/libsomething-unrelated.so.1": "ELF",
	}
	maps.Copy(texts, more)
	return texts
}

func TestNVIDIAsDriverIsFoundWhereTheLinkerLooks(t *testing.T) {
	a, err := machine(t, nvidiaMachine(nil))
	want := map[string]string{
		"libcuda.so.1": "/opt/driver/libcuda.so.1", "libnvidia-opencl.so.1": "/opt/driver/libnvidia-opencl.so.1",
	}
	if err != nil || !maps.Equal(a.Libraries, want) || len(a.OpenCL) != 1 || a.GPUs[0].Name != "NVIDIA H100" ||
		!slices.Equal(a.Nodes, []string{"/dev/nvidiactl", "/dev/nvidia0", "/dev/nvidia-uvm"}) {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestNVIDIAsDriverGetsOnlyItsPartOfSys(t *testing.T) {
	a, err := machine(t, nvidiaMachine(map[string]string{
		"sys/module/nvidia/initstate": "", "sys/module/ext4/initstate": "", "sys/firmware/dmi/tables/DMI": "",
		"sys/devices/pci0000:80/uevent": "", "sys/devices/virtual/net/lo/address": "",
		"sys/devices/platform/pcie/pci0000:00/0000:01:00.0/numa_node": "",
		"sys/bus/pci/devices/0000:01:00.0":                            "-> ../../../devices/platform/pcie/pci0000:00/0000:01:00.0",
	}))
	want := []string{"/sys/bus/pci", "/sys/devices/pci0000:80", "/sys/devices/platform", "/sys/module/nvidia"}
	if err != nil || !slices.Equal(a.Sys, want) {
		t.Errorf("got %v, %v", a.Sys, err)
	}
}

func TestACDIFileIsFollowedUnlessItIsStale(t *testing.T) {
	const cdi = `kind: nvidia.com/gpu
devices:
- containerEdits:
    deviceNodes: [{path: /dev/nvidia-modeset}]
containerEdits:
  mounts: [{hostPath: /run/driver/libcuda.so.580.1}, {hostPath: /run/driver/bin/nvidia-smi}]
`
	more := map[string]string{
		"etc/cdi/nvidia.yaml": cdi, "dev/nvidia-modeset": "",
		"run/driver/libcuda.so.1": "ELF", "run/driver/bin/nvidia-smi": "",
	}
	if a, err := machine(t, nvidiaMachine(more)); err != nil || a.Libraries["libcuda.so.1"] != "/opt/driver/libcuda.so.1" {
		t.Errorf("with a stale file: got %+v, %v", a, err)
	}
	more["run/driver/libcuda.so.580.1"] = "ELF"
	a, err := machine(t, nvidiaMachine(more))
	if err != nil || a.Libraries["libcuda.so.1"] != "/run/driver/libcuda.so.1" ||
		a.Programs["nvidia-smi"] != "/run/driver/bin/nvidia-smi" || !slices.Contains(a.Nodes, "/dev/nvidia-modeset") {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestAMDsGPUsNeedNodesAndNoLibraries(t *testing.T) {
	a, err := machine(t, map[string]string{
		"sys/class/kfd/kfd/topology/nodes/1/properties": "gfx_target_version 90010\n",

		"dev/kfd": "", "dev/dri/renderD128": "", "dev/dri/card0": "",
		"etc/OpenCL/vendors/amd.icd": "libamdocl64.so", "usr/lib/libamdocl64.so": "ELF",
		"etc/OpenCL/vendors/pocl.icd": "libpocl.so.2", "usr/lib/libpocl.so.2": "ELF",
	})
	if err != nil || a.GPUs[0].Target != "gfx90a" || !slices.Equal(a.Nodes, []string{"/dev/kfd", "/dev/dri/renderD128"}) ||
		!slices.Equal(a.OpenCL, []string{"libamdocl64.so"}) || !slices.Equal(a.Sys, []string{"/sys"}) {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestAMachineThatCannotComputeSaysWhy(t *testing.T) {
	for missing, want := range map[string]string{
		"dev/nvidiactl":           "has no driver",
		"dev/nvidia-uvm":          "nvidia-modprobe",
		"opt/driver/libcuda.so.1": "libcuda.so.1 is not installed",
	} {
		texts := nvidiaMachine(nil)
		delete(texts, missing)
		if _, err := machine(t, texts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("without %s: got %v, want %q", missing, err, want)
		}
	}
	if _, err := machine(t, nil); err == nil || !strings.Contains(err.Error(), "has no GPU") {
		t.Errorf("got %v", err)
	}
}
