package repo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/internal/testrepo"
)

func upload(dir, name, arch, section string) Upload {
	path := filepath.Join(dir, name+"_1_"+arch+".deb")
	if _, err := testrepo.Deb(path, fmt.Sprintf("Package: %s\nVersion: 1\nArchitecture: %s\nSection: %s\n", name, arch, section)); err != nil {
		panic(err)
	}
	return Upload{Codename: "trixie", Architecture: strings.Replace(arch, "all", "amd64", 1), Source: name, Files: []string{path}}
}

func TestEachArchitectureListsItsOwnAndTheIndependentPackages(t *testing.T) {
	dir, r := t.TempDir(), Repository{Dir: filepath.Join(t.TempDir(), "with space")}
	for _, u := range []Upload{upload(dir, "one", "arm64", "misc"), upload(dir, "two", "amd64", "misc"), upload(dir, "data", "all", "misc")} {
		if findings, err := r.Add(t.Context(), u); err != nil || len(findings) > 0 {
			t.Fatal(findings, err)
		}
	}
	for arch, own := range map[string]string{"arm64": "one", "amd64": "two"} {
		index, _ := os.ReadFile(filepath.Join(r.Dir, "dists/trixie/main/binary-"+arch+"/Packages"))
		if text := string(index); strings.Count(text, "Package: ") != 2 || !strings.Contains(text, "Package: "+own) || !strings.Contains(text, "Package: data") {
			t.Errorf("%s has:\n%s", arch, text)
		}
	}
}

func ExampleRepository_Add() {
	dir, _ := os.MkdirTemp("", "repo")
	defer os.RemoveAll(dir)
	r := Repository{Dir: dir}
	for _, section := range []string{"misc", "science"} {
		findings, err := r.Add(context.Background(), upload(dir, "hello", "amd64", section))
		for _, f := range findings {
			fmt.Println(f.Message)
		}
		fmt.Println(err)
	}
	// Output:
	// <nil>
	// this build came out differently; the published file stays
	// <nil>
}
