package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gpudeb/gpudeb/control/archive"
)

func benchInspect(s *session) {
	s.unpacked("nvidia-cuda-toolkit")
	s.unpacked("hipcc")
	// roc-obj-ls is a Perl script that needs binutils and liburi-encode-perl.
	s.unpacked("liburi-encode-perl")
	const cuobjdump = "nvidia-cuda-toolkit/usr/bin/cuobjdump -lelf -lptx"
	const rocObjLs = "perl -Iliburi-encode-perl/usr/share/perl5 hipcc/usr/bin/roc-obj-ls"
	inputs := []struct{ name, peer, lister string }{
		{"python3-pycudwt", "cuobjdump", cuobjdump},
		{"libcurand10", "cuobjdump", cuobjdump},
		{"libspfft1", "roc-obj-ls", rocObjLs},
		{"librocrand1", "roc-obj-ls", rocObjLs},
		{"libcublaslt12", "cuobjdump", cuobjdump},
	}
	for _, input := range inputs {
		deb, dir := s.binary(input.name), s.unpacked(input.name)
		list := fmt.Sprintf(`find %%s -type f -name '*.so*' -exec %s {} ';'`, input.lister)
		s.compare("inspect "+input.name+".deb", s.time(job{command: []string{s.gpudeb, "inspect", deb}}),
			"dpkg-deb -x, "+input.peer, s.time(job{
				prepare: "rm -rf unpacked", env: []string{"DEB=" + deb},
				command: script(`dpkg-deb -x "$DEB" unpacked; ` + fmt.Sprintf(list, "unpacked")),
			}))
		s.compare("inspect "+input.name+", unpacked", s.time(job{command: []string{s.gpudeb, "inspect", dir}}),
			input.peer, s.time(job{command: script(fmt.Sprintf(list, dir))}))
	}
	s.shell(s.dir, "rm -rf unpacked")
}

// binary returns the path of a binary package of trixie, which is fetched once.
func (s *session) binary(name string) string {
	if kept, _ := filepath.Glob(filepath.Join(s.dir, name+"_*.deb")); len(kept) > 0 {
		return kept[0]
	}
	ctx := context.Background()
	target := s.target("trixie")
	index, err := target.Index(ctx)
	check(err)
	found := index.Lookup(name)
	if len(found) == 0 {
		check(fmt.Errorf("trixie has no package %s", name))
	}
	check(target.Download(ctx, []archive.File{found[0].File}, s.dir, nil))
	return filepath.Join(s.dir, found[0].File.Name)
}

// unpacked unpacks a binary package, once, into the directory of its name, which it returns.
func (s *session) unpacked(name string) string {
	if _, err := os.Stat(filepath.Join(s.dir, name)); err != nil {
		s.shell(s.dir, `dpkg-deb -x "$DEB" "$DIR.new"; mv "$DIR.new" "$DIR"`, "DEB="+s.binary(name), "DIR="+name)
	}
	return name
}
