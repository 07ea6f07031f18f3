package api

import "testing"

func TestTheTableReadsBackAndIsSmall(t *testing.T) {
	var all []Fact
	for _, facts := range Facts() {
		for _, fact := range facts {
			all = append(all, *fact)
		}
	}
	if Format(all) != table || len(table) > 2<<20 {
		t.Errorf("the table, of %d bytes, is too large or does not read back", len(table))
	}
}
