package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// chart says which of one vendor's GPUs run each package.
type chart struct {
	Vendor      string
	Prefix      string // of every GPU's name
	GPUs        []string
	Generations []generation
	Rows        []chartRow
}

// generation heads some adjacent columns.
type generation struct {
	Name string
	GPUs int
}

type chartRow struct {
	Package string
	Cell    string
	Anchor  int // the cell's place in the report
	Fits    []gpu.Fit
	// Ran has the verdict of the cell's tests on each GPU. Where it is empty, the fit is only predicted.
	Ran []result.Verdict

	cell Cell
	code devicecode.Report
}

func (r Report) charts() []chart {
	charts := lists.Map(gpu.Vendors(), func(vendor *gpu.Descriptor) chart { return newChart(vendor, r.Cells) })
	return slices.DeleteFunc(charts, func(c chart) bool { return len(c.Rows) == 0 })
}

// newChart has a column for each GPU that runs something, and for the main GPUs of the toolkits that were used.
func newChart(vendor *gpu.Descriptor, cells []Cell) chart {
	c, toolkit := chart{Vendor: vendor.Vendor, Prefix: vendor.TargetPrefix}, vendor.Toolkit
	shown := map[string]bool{}
	for i, cell := range cells {
		for _, row := range packageRows(cell, toolkit) {
			row.Anchor = i
			c.Rows = append(c.Rows, row)
			for _, file := range row.code.Files {
				for name, fit := range file.Runs {
					shown[name] = shown[name] || fit != gpu.NoFit
				}
			}
		}
		if used, release := cell.Toolchain.Compiles(); used == toolkit {
			major, _ := gpu.ResolveTargets(toolkit, release, []string{gpu.AllMajor})
			for _, name := range major {
				shown[name] = true
			}
		}
		for _, test := range cell.Tests {
			shown[test.Target] = true
		}
	}
	maps.DeleteFunc(shown, func(name string, show bool) bool { return !show || gpu.ToolkitOf(name) != toolkit })
	c.GPUs = gpu.SortTargets(slices.Collect(maps.Keys(shown)))
	for _, name := range c.GPUs {
		c.addColumn(name)
	}
	return c
}

func (c *chart) addColumn(name string) {
	if n := len(c.Generations); n == 0 || c.Generations[n-1].Name != generationOf(name) {
		c.Generations = append(c.Generations, generation{Name: generationOf(name)})
	}
	c.Generations[len(c.Generations)-1].GPUs++
	for i := range c.Rows {
		c.Rows[i].Fits = append(c.Rows[i].Fits, c.Rows[i].code.Fit(name))
		c.Rows[i].Ran = append(c.Rows[i].Ran, c.Rows[i].cell.ranOn(name))
	}
}

// packageRows returns a row for each of a cell's packages that has code of the toolkit.
func packageRows(cell Cell, toolkit gpu.Toolkit) []chartRow {
	var rows []chartRow
	for _, file := range cell.DeviceCode {
		if !slices.Contains(file.Toolkits(), toolkit) {
			continue
		}
		name, _, _ := strings.Cut(file.Package, "_")
		at := slices.IndexFunc(rows, func(row chartRow) bool { return row.Package == name })
		if at < 0 {
			at, rows = len(rows), append(rows, chartRow{Package: name, Cell: cell.ID, cell: cell})
		}
		rows[at].code.Files = append(rows[at].code.Files, file)
	}
	return rows
}

// generationOf gives the vendor's name for a GPU's architecture, or "". It only labels columns.
func generationOf(name string) string {
	family := name[:len(name)-1] // sm_8 for sm_86, gfx103 for gfx1030
	for _, row := range [][2]string{
		{"Turing", "sm_75"}, {"Ada", "sm_89"}, {"CDNA", "gfx908 gfx90a gfx94 gfx95"},
		{"Fermi", "sm_2"}, {"Kepler", "sm_3"}, {"Maxwell", "sm_5"}, {"Pascal", "sm_6"}, {"Volta", "sm_7"},
		{"Ampere", "sm_8"}, {"Hopper", "sm_9"}, {"Blackwell", "sm_10 sm_11 sm_12"},
		{"GCN", "gfx60 gfx70 gfx80 gfx81 gfx90"}, {"RDNA", "gfx101"}, {"RDNA 2", "gfx103"},
		{"RDNA 3", "gfx110 gfx115"}, {"RDNA 4", "gfx120"}, {"gfx12.5", "gfx125"},
	} {
		if members := strings.Fields(row[1]); slices.Contains(members, name) || slices.Contains(members, family) {
			return row[0]
		}
	}
	return ""
}
