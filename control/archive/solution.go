package archive

import (
	"slices"

	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// Solution is apt's answer to a request.
type Solution struct {
	// Install is in the order in which apt would unpack the packages. It includes upgrades.
	Install []*Package
	// Remove names the installed packages that must go.
	Remove []string
	// Steps is what apt would have dpkg do, in an order that honours Pre-Depends.
	Steps []Step
}

// Step is one action on one package.
type Step struct {
	Action Action
	Name   string
}

// Action is what dpkg does to a package.
type Action string

// The actions, by the names that apt's simulation gives them.
const (
	Unpack    Action = "Inst"
	Configure Action = "Conf"
	Remove    Action = "Remv"
)

// Key identifies the solution by its exact packages, in any order.
func (s Solution) Key() string {
	items := slices.Clone(s.Remove)
	for _, p := range s.Install {
		items = append(items, p.Name+"="+p.Version+"="+p.File.SHA256)
	}
	slices.Sort(items)
	return plaintext.Digest(items)
}

// InstalledSize is the disk space that the packages take once installed, in bytes.
func (s Solution) InstalledSize() (size int64) {
	for _, p := range s.Install {
		size += p.InstalledSize
	}
	return size
}
