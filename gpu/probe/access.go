package probe

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"go.yaml.in/yaml/v3"
	"golang.org/x/sys/unix"
)

// Access is the GPUs that a machine can compute on, and the files that a sandbox must be given to do so.
type Access struct {
	GPUs []GPU
	// Drivers has the version of each vendor's driver, by the name in [GPU.Vendor].
	Drivers map[string]string
	Nodes   []string
	Sys     []string // the directories in /sys that the drivers read
	// Libraries and Programs have the path of each file, by the name under which it is looked for.
	Libraries, Programs map[string]string
	// OpenCL names those of the libraries that are OpenCL drivers for a GPU.
	OpenCL   []string
	Findings finding.List
}

// MachineAccess finds this machine's GPUs. It is an error if there is none, or if this user may not use them.
func MachineAccess(ctx context.Context) (Access, error) {
	s := system{root: "/", getenv: os.Getenv}
	found := Result{GPUs: s.findGPUs(), Driver: newDriver(s.nvidiaDriverVersion())}
	found.askNVIDIA(ctx)
	access, err := s.access(found)
	for _, node := range access.ComputeNodes() {
		if err == nil && unix.Access(node, unix.R_OK|unix.W_OK) != nil {
			err = fmt.Errorf("you may not use the GPU's %s\n  to allow it, as root: setfacl -m u:%d:rw %[1]s",
				node, os.Getuid())
		}
	}
	return access, err
}

// ComputeNodes leaves out the nodes that a program can do without, such as those that configure the GPU.
func (a Access) ComputeNodes() []string {
	needed := gpu.OpenCL.Descriptor().Access.Nodes[:1:1]
	for _, vendor := range gpu.Vendors() {
		needed = append(needed, vendor.Access.Nodes[0])
	}
	return lists.Without(a.Nodes, func(node string) bool {
		return !slices.ContainsFunc(needed, func(pattern string) bool {
			matched, _ := path.Match(pattern, node)
			return matched
		})
	})
}

func (s system) access(found Result) (Access, error) {
	a := Access{
		Drivers:   map[string]string{"nvidia": found.Driver.Version},
		Libraries: map[string]string{}, Programs: map[string]string{},
	}
	var usable []string
	for _, vendor := range gpu.Vendors() {
		if s.first("/", vendor.Access.Nodes[0]) == "" {
			continue
		}
		if err := s.addDriver(&a, vendor.Access); err != nil {
			return a, err
		}
		usable = append(usable, strings.ToLower(vendor.Vendor))
	}
	hasOpenCL := s.addOpenCL(&a)
	for _, device := range found.GPUs {
		if slices.Contains(usable, device.Vendor) || hasOpenCL && device.Vendor != "nvidia" {
			a.GPUs, a.Sys = append(a.GPUs, device), append(a.Sys, s.deviceTree(device)...)
		}
		if device.Vendor != "nvidia" { // their drivers are parts of the kernel
			a.Drivers[device.Vendor] = "Linux " + s.text("/proc/sys/kernel/osrelease")
		}
	}
	a.Sys, a.Findings = lists.Distinct(a.Sys), found.Findings
	switch {
	case len(found.GPUs) == 0:
		return a, errors.New("this machine has no GPU")
	case len(a.GPUs) == 0:
		return a, fmt.Errorf("this machine's GPU (%s %s) has no driver to compute with\n  gpudeb probe shows what is there",
			found.GPUs[0].Vendor, found.GPUs[0].Name)
	}
	return a, nil
}

// deviceTree lists the directory of /sys/devices that holds a GPU, if any does. It is not always named after PCI.
func (s system) deviceTree(device GPU) []string {
	below, found := strings.CutPrefix(s.resolve("/sys/bus/pci/devices/"+device.Bus), "/sys/devices/")
	if !found {
		return nil
	}
	top, _, _ := strings.Cut(below, "/")
	return []string{"/sys/devices/" + top}
}

// addDriver adds one vendor's nodes, libraries and programs: those that a CDI file lists, or else those that are found.
func (s system) addDriver(a *Access, need gpu.Access) error {
	if need.LateNode != "" && s.resolve(need.LateNode) == "" {
		return fmt.Errorf("the GPU's driver has not made %s yet\n  to make it: %s", need.LateNode, need.MakeLateNode)
	}
	s.addNodes(a, need.Nodes)
	a.Sys = append(a.Sys, s.under("/", need.Sys...)...)
	dirs, programDirs := s.libraryDirs(), strings.Split(s.getenv("PATH"), ":")
	if nodes, mounts := s.readCDI(need.CDIKind); len(mounts) > 0 {
		s.addNodes(a, nodes)
		listed := lists.Map(mounts, path.Dir)
		dirs, programDirs = slices.Compact(listed), append(listed, programDirs...)
	}
	for _, dir := range dirs {
		for _, library := range s.under(dir, need.Libraries...) {
			s.addLibrary(a, library, nil)
		}
	}
	for _, name := range need.Programs {
		if program := s.findShared(slices.DeleteFunc(programDirs, isRelative), name); program != "" {
			a.Programs[name] = program
		}
	}
	if len(need.Libraries) > 0 && a.Libraries[need.Libraries[0]] == "" {
		return fmt.Errorf("the GPU's driver is loaded, but its library %s is not installed\n"+
			"  install %s, or name the library's directory in LD_LIBRARY_PATH", need.Libraries[0], need.Packages[0])
	}
	if a.Libraries[need.OpenCLLibrary] != "" {
		a.OpenCL = append(a.OpenCL, need.OpenCLLibrary)
	}
	return nil
}

func isRelative(dir string) bool { return !path.IsAbs(dir) }

func (s system) addNodes(a *Access, patterns []string) {
	for _, node := range s.under("/", patterns...) {
		if strings.HasPrefix(node, "/dev/") && !slices.Contains(a.Nodes, node) {
			a.Nodes = append(a.Nodes, node)
		}
	}
}

// addOpenCL adds the registered OpenCL drivers that run on render nodes, and reports whether there are any.
func (s system) addOpenCL(a *Access) (added bool) {
	need := gpu.OpenCL.Descriptor().Access
	if s.first("/", need.Nodes...) == "" {
		return false
	}
	for _, driver := range s.findOpenCL().Drivers {
		name := path.Base(driver.Path)
		if onCPU, _ := path.Match(need.OnCPULibrary, name); driver.Path == "" || onCPU || a.Libraries[name] != "" {
			continue
		}
		if s.addLibrary(a, driver.Path, append(s.libraryDirs(), path.Dir(driver.Path))) {
			s.addNodes(a, need.Nodes)
			a.OpenCL, a.Sys, added = append(a.OpenCL, name), append(a.Sys, need.Sys...), true
		}
	}
	return added
}

// addLibrary adds a 64-bit library, with those that it needs from the given directories. The first of a name wins.
func (s system) addLibrary(a *Access, library string, dirs []string) (isThere bool) {
	if a.Libraries[path.Base(library)] != "" {
		return true
	}
	file, err := elf.Open(s.root + s.resolve(library))
	if err != nil {
		return false
	}
	defer file.Close()
	if file.Class != elf.ELFCLASS64 {
		return false
	}
	a.Libraries[path.Base(library)] = library
	needed, _ := file.ImportedLibraries()
	for _, name := range needed {
		if plaintext.HasAnyPrefix(name, "ld-", "libc.so") { // these work only as a pair, and every system has its own
			continue
		}
		for _, dir := range dirs {
			if s.addLibrary(a, path.Join(dir, name), dirs) {
				break
			}
		}
	}
	return true
}

// cdiEdits is what a file of the Container Device Interface adds to a container.
type cdiEdits struct {
	Nodes []struct {
		Path string `yaml:"path"`
	} `yaml:"deviceNodes"`
	Mounts []struct {
		HostPath string `yaml:"hostPath"`
	} `yaml:"mounts"`
}

// readCDI returns the nodes and the mounted files in the first CDI file of a kind whose libraries all exist.
// Such files are not written again when the driver is upgraded.
func (s system) readCDI(kind string) (nodes, mounts []string) {
	for _, name := range s.under("/", "/var/run/cdi/*.json", "/var/run/cdi/*.yaml", "/etc/cdi/*.json", "/etc/cdi/*.yaml") {
		var spec struct {
			Kind    string   `yaml:"kind"`
			Edits   cdiEdits `yaml:"containerEdits"`
			Devices []struct {
				Edits cdiEdits `yaml:"containerEdits"`
			} `yaml:"devices"`
		}
		if yaml.Unmarshal([]byte(s.text(name)), &spec) != nil || spec.Kind != kind {
			continue
		}
		nodes, mounts = nil, nil
		for _, device := range spec.Devices {
			spec.Edits.Nodes = append(spec.Edits.Nodes, device.Edits.Nodes...)
		}
		for _, node := range spec.Edits.Nodes {
			nodes = append(nodes, node.Path)
		}
		for _, mount := range spec.Edits.Mounts {
			mounts = append(mounts, mount.HostPath)
		}
		isLost := func(file string) bool { return strings.Contains(file, ".so.") && s.resolve(file) == "" }
		if !slices.ContainsFunc(mounts, isLost) {
			return nodes, mounts
		}
	}
	return nil, nil
}
