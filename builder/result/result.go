// Package result is the record that a build leaves in each cell's directory.
package result

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/gpudeb/gpudeb/builder/internal/stored"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
	"github.com/gpudeb/gpudeb/internal/redact"
)

const (
	// FileName is the record's name in OUT/SUITE/VARIANT.
	FileName = "result.json"
	// DraftsDir is the directory in OUT that takes its place for drafts.
	DraftsDir = "drafts"
	// Format is the version of the record that this release writes. It reads every earlier one.
	Format = 2
)

// Status is how a cell ended.
type Status string

// Only Built is success.
const (
	Built       Status = "built"
	Failed      Status = "failed"      // the package did not build, or what came out is wrong
	Unbuildable Status = "unbuildable" // the plan refused the cell, and nothing was tried
	Blocked     Status = "blocked"     // a cell that it needs was not built; never in a stored record
	Errored     Status = "error"       // a failure of the tool or the machine, which says nothing about the package
)

// Result is the outcome of one cell.
type Result struct {
	Format       int    `json:"format"`
	ID           string `json:"id"` // SUITE/VARIANT
	Source       string `json:"source"`
	Version      string `json:"version"`
	Architecture string `json:"architecture"`
	// Pocket is the part of the suite, such as "backports", that the build drew on besides the suite itself.
	Pocket string `json:"pocket,omitempty"`
	// InputHash is the plan's. BuildHash also covers the version, the build dependencies and the build's options.
	InputHash string `json:"input_hash"`
	BuildHash string `json:"build_hash"`

	Status  Status  `json:"status"`
	Seconds float64 `json:"seconds"`
	// Reused is true where an earlier build was kept. It is never true in a stored record.
	Reused bool `json:"reused,omitempty"`
	// Draft is true for the packages of build --draft, which are not to be shipped.
	Draft bool `json:"draft,omitempty"`
	// Ccache is set if any compile went through the compile cache.
	Ccache *Ccache `json:"ccache,omitempty"`

	Toolchain  gpu.Toolchain     `json:"toolchain"`
	Files      []File            `json:"files"`
	DeviceCode []devicecode.File `json:"device_code"` // each one's Package is a name in Files
	Findings   finding.List      `json:"findings"`
	// Log is the build log's path, from the record's directory. Excerpt is its lines that explain a failure.
	Log     string   `json:"log"`
	Excerpt []string `json:"excerpt"`
	// Tests has the last verdict of each test, on each GPU that it was given. Format 1 has none.
	Tests []Test `json:"tests,omitempty"`
}

// Ccache says how many compiles there were, and how many of them the cache had.
type Ccache struct {
	Compiles int `json:"compiles"`
	Hits     int `json:"hits"`
}

// File is one of a build's products.
type File struct {
	Name   string `json:"name"` // from the record's directory
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// New returns a cell's record with nothing in it yet.
func New(id string) Result {
	return Result{Format: Format, ID: id, Files: []File{}, DeviceCode: []devicecode.File{}, Excerpt: []string{}}
}

// Read reads the record in a cell's directory.
func Read(dir string) (Result, error) {
	path := filepath.Join(dir, FileName)
	var r Result
	if err := stored.Read(path, "a result of gpudeb build", Format, &r); err != nil {
		return Result{}, err
	}
	if r.ID == "" || r.Status == "" {
		return Result{}, fmt.Errorf("%s: not a result of gpudeb build: it lacks an id or a status", path)
	}
	r.Redact()
	return r, nil
}

// Redact takes the passwords and tokens out of the addresses in the findings and the excerpt.
func (r *Result) Redact() {
	r.Findings = r.Findings.Redacted()
	for i, line := range r.Excerpt {
		r.Excerpt[i] = redact.Text(line)
	}
}

// Write stores the record in a cell's directory, whole or not at all.
func (r Result) Write(dir string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	text = append(text, '\n')
	return renameio.WriteFile(filepath.Join(dir, FileName), text, 0o644, renameio.WithTempDir(dir))
}
