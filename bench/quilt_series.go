package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/patches"
)

// seriesGenerator writes a Debian tree of 2,000 files with an unapplied series that needs no fuzz.
// A fifth of the edits go to 20 busy files, and one patch in 30 adds a file.
type seriesGenerator struct {
	*rand.Rand
	dir   string
	names []string
	files map[string][]string
}

func generateSeries(dir string, count int) {
	g := &seriesGenerator{Rand: rand.New(rand.NewPCG(1, uint64(count))), dir: dir, files: map[string][]string{}}
	for i := range 2000 {
		name := fmt.Sprintf("src/module%02d/part%d/file%04d.c", i%40, i/40%4, i)
		g.names, g.files[name] = append(g.names, name), g.lines(150+g.IntN(300))
		g.write(name, g.text(name))
	}
	var series bytes.Buffer
	for i := range count {
		name := fmt.Sprintf("%05d-change.patch", i)
		g.write("debian/patches/"+name, g.patch(i))
		fmt.Fprintln(&series, name)
	}
	g.write("debian/patches/series", series.Bytes())
	g.write("debian/source/format", []byte("3.0 (quilt)\n"))
}

func (g *seriesGenerator) lines(count int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprintf("\tv%d = step_%06x(v%d, %d);\n", g.IntN(99), g.IntN(1<<24), g.IntN(99), g.IntN(9999))
	}
	return lines
}

func (g *seriesGenerator) text(name string) []byte { return []byte(strings.Join(g.files[name], "")) }

func (g *seriesGenerator) write(name string, data []byte) {
	path := filepath.Join(g.dir, name)
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, data, 0o644))
}

func (g *seriesGenerator) patch(number int) []byte {
	var edited []string
	for range []int{1, 1, 1, 1, 2, 2, 3, 5}[g.IntN(8)] {
		among := g.names
		if g.IntN(5) == 0 {
			among = among[:20]
		}
		edited = append(edited, among[g.IntN(len(among))])
	}
	slices.Sort(edited)
	text := fmt.Appendf(nil, "Description: change %d\nForwarded: not-needed\n\n", number)
	diff := func(oldName, name string, before []byte) {
		hunks := patches.Diff(before, g.text(name), patches.DiffOptions{Context: 3})
		text = fmt.Appendf(text, "--- %s\n+++ b/%s\n%s", oldName, name, hunks)
	}
	for _, name := range slices.Compact(edited) {
		before := g.text(name)
		for range 1 + g.IntN(3) {
			at := g.IntN(len(g.files[name]) - 3)
			g.files[name] = slices.Replace(g.files[name], at, at+g.IntN(4), g.lines(1+g.IntN(5))...)
		}
		diff("a/"+name, name, before)
	}
	if g.IntN(30) == 0 {
		name := fmt.Sprintf("src/module%02d/added/new%05d.c", number%40, number)
		g.names, g.files[name] = append(g.names, name), g.lines(40)
		diff("/dev/null", name, nil)
	}
	return text
}
