package api

import (
	"testing"

	"github.com/gpudeb/gpudeb/gpu"
)

func TestTheTablesReadBackAndAreSmall(t *testing.T) {
	var all []Fact
	for _, facts := range Facts() {
		for _, fact := range facts {
			all = append(all, *fact)
		}
	}
	if Format(all) != table || FormatIncludes(IncludesOf(gpu.CUDA), IncludesOf(gpu.HIP)) != includesTable {
		t.Error("a table does not read back")
	}
	if size := len(table) + len(includesTable); size >= 2_000_000 {
		t.Errorf("the tables have %d bytes", size)
	}
}
