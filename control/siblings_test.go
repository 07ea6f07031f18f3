package control

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/internal/treetest"
)

const twinOfFoo = "Variant: cuda\nToolkit: cuda\nRename: foo foo-cuda\n"

func TestSiblingsConflictUnlessTheyShareNoFile(t *testing.T) {
	for _, c := range []struct {
		base, twin, field string
		conflict          bool
	}{
		{"usr/lib/*/libfoo.so.*", "usr/lib/${DEB_HOST_MULTIARCH}/libfoo_cuda.so.*", "", false},
		{"foo usr/bin", "# its own name\r\nbuild/foo-cuda usr/bin\r\n", "", false},
		{"usr/lib/*.so", "usr/lib/*.a", "", false},
		{"usr/lib/*/libfoo*", "usr/lib/*/libfoo_cuda.so.*", "", true},
		{"usr/lib", "debian/tmp/usr/lib/libfoo_cuda.so", "", true},
		{"foo usr/bin", "foo-cuda usr/bin\n/usr/bin/fo?", "", true},
		{"usr/{bin/foo,lib}", "usr/lib/x", "", true},
		{"build/. usr/bin", "usr/bin/x", "", true},
		{"", "usr/bin/x", "", true},
		{"usr/bin", "usr/bin", "Co-Installable: foo-cuda\n", false},
	} {
		p := read(t, treetest.Files{"variants": twinOfFoo + c.field, "install": c.base, "install.cuda": c.twin})
		for _, variant := range []string{Base, "cuda"} {
			if got := render(t, p, variant).text(controlFile); strings.Contains(got, "Conflicts") != c.conflict {
				t.Errorf("%+v:\n%s", c, got)
			}
		}
	}
}

func TestAVariantCanDescribeItself(t *testing.T) {
	p := read(t, treetest.Files{
		"control":  plainControl + "Description: a tool\n It works.\n .\n  verbatim\n",
		"variants": twinOfFoo + "Description: for NVIDIA GPUs\n It needs a driver.\n",
	})
	_, got, _ := strings.Cut(render(t, p, "cuda").text(controlFile), "Description: ")
	wantText(t, "description", got, "a tool (for NVIDIA GPUs)\n It works.\n .\n  verbatim\n .\n It needs a driver.\n")
}

func TestTheBuildCompletesTheControlFile(t *testing.T) {
	files := render(t, read(t, treetest.Files{"variants": twinOfFoo, "install": "usr/bin/foo", "install.cuda": "usr/bin/foo-cuda"}), "cuda")
	const runtime = "\x7fELF............\x03\x00 CUDA driver version is insufficient for CUDA runtime version"
	const query = `#!/bin/sh
case "$*" in
*static.a) echo 'nvidia-cuda-dev:amd64: /usr/lib/libcudart_static.a' ;;
*.so.*) echo 'libcudart13:amd64: /usr/lib/libcudart.so.13' ;;
*source*) printf 'nvidia-cuda-toolkit (= 13.0.2-1)' ;;
*Recommends*) printf 'libcuda1 (>= 580) | libcuda.so.1 (>= 580), other' ;;
*Version*) echo 13.0.88~13.0.2-1 ;;
esac`
	const start = "Package: foo-cuda\nX-Gpu-Toolkit: cuda (= "
	for _, c := range []struct{ path, content, want string }{
		{"usr/share/doc/foo-cuda/README", runtime[4:], ""},
		{"usr/bin/foo-cuda", runtime, "Built-Using: nvidia-cuda-toolkit (= 13.0.2-1)\nRecommends: libcuda1 (>= 580) | libcuda.so.1 (>= 580)\n"},
		{"usr/share/foo/data", "", "Conflicts: foo\nReplaces: foo\n"},
	} {
		tree := treetest.Files{"dpkg-query": query, "debian/foo-cuda/" + c.path: c.content, "debian/foo-cuda/DEBIAN/control": start + "12.4.1)\nDescription: x\n"}
		const symbols = "debian/.debhelper/foo-cuda/dbgsym-root/DEBIAN/control"
		tree[symbols] = "Package: foo-cuda-dbgsym\nX-Gpu-Targets: sm_90\nX-Gpu-Toolkit: cuda (= 12.4.1)\n"
		for name := range files {
			tree[name] = files.text(name)
		}
		const run = `chmod +x dpkg-query; for twice in 1 2; do PATH=$PWD:$PATH make -sf debian/rules execute_after_dh_gencontrol; done`
		cmd := exec.Command("sh", "-ec", run+"; cat debian/foo-cuda/DEBIAN/control "+symbols)
		cmd.Dir = treetest.New(t, tree)
		got, err := cmd.Output()
		treetest.Must(t, err)
		wantText(t, c.path, string(got), start+"13.0)\n"+c.want+"Description: x\nPackage: foo-cuda-dbgsym\n")
	}
}
