package oci

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	spec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/gpudeb/gpudeb/internal/testregistry"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

func startRegistry(t *testing.T) string {
	t.Helper()
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	address, stop, err := testregistry.Start(t.Context(), t.TempDir())
	treetest.Must(t, err)
	t.Cleanup(stop)
	return address
}

// twoSystems share their lowest layer. Each layer holds its name, and counts in packs how often it was packed.
func twoSystems(packs *int) []System {
	layer := func(name string) *Layer {
		return &Layer{Annotations: map[string]string{"name": name}, Pack: func(w io.Writer) error {
			*packs++
			_, err := io.WriteString(w, name)
			return err
		}}
	}
	base, platform := layer("the base"), spec.Platform{OS: "linux", Architecture: "amd64"}
	return []System{{Platform: platform, Layers: []*Layer{base, layer("one")}}, {Layers: []*Layer{base, layer("two")}}}
}

// readAll returns the contents of all the layers of the image at a location.
func readAll(t *testing.T, location string) (string, error) {
	image, err := Open(t.Context(), location)
	if err != nil {
		return "", err
	}
	var all bytes.Buffer
	for _, manifest := range image.Manifests {
		for _, layer := range manifest.Layers {
			err := image.ReadLayer(t.Context(), layer, func(int64) {}, func(r io.Reader) error {
				_, err := io.Copy(&all, r)
				return err
			})
			if err != nil {
				return "", err
			}
			all.WriteString("=" + layer.Annotations["name"] + ",")
		}
	}
	return all.String(), nil
}

func TestImagesComeBackFromARegistryAndAFile(t *testing.T) {
	const first, both = "the base=the base,one=one,", "the base=the base,one=one,the base=the base,two=two,"
	for _, location := range []string{startRegistry(t) + "/team/system", filepath.Join(t.TempDir(), "system.tar")} {
		for want, count := range map[string]int{first: 1, both: 2} {
			var packs int
			_, err := Write(t.Context(), location, t.TempDir(), twoSystems(&packs)[:count])
			treetest.Must(t, err)
			if got, err := readAll(t, location); got != want || packs != count+1 {
				t.Errorf("%s: read %q, %v, after %d packs", location, got, err, packs)
			}
		}
	}
}

func TestALayerThatTheRegistryHasIsNotPackedAgain(t *testing.T) {
	var packs int
	address, systems := startRegistry(t), twoSystems(&packs)
	for _, name := range []string{"/system:1", "/system:2"} {
		_, err := Write(t.Context(), address+name, t.TempDir(), systems)
		treetest.Must(t, err)
	}
	if packs != 3 {
		t.Errorf("3 layers were packed %d times", packs)
	}
}

func TestAnImageThatSkopeoCopiedIsRead(t *testing.T) {
	file, copied := filepath.Join(t.TempDir(), "system.tar"), startRegistry(t)+"/copied:1"
	_, err := Write(t.Context(), file, t.TempDir(), twoSystems(new(int))[:1])
	treetest.Must(t, err)
	output, err := exec.Command("skopeo", "--insecure-policy", "copy", "--dest-tls-verify=false", "oci-archive:"+file, "docker://"+copied).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if got, err := readAll(t, copied); got != "the base=the base,one=one," {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestADamagedLayerIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "system.tar")
	_, err := Write(t.Context(), file, t.TempDir(), twoSystems(new(int)))
	treetest.Must(t, err)
	data, err := os.ReadFile(file)
	treetest.Must(t, err)
	treetest.Must(t, os.WriteFile(file, bytes.Replace(data, []byte("the base"), []byte("the case"), 1), 0o644))
	if got, err := readAll(t, file); err == nil {
		t.Errorf("read %q", got)
	}
}

func TestASilentRegistryIsGivenUp(t *testing.T) {
	address := startRegistry(t)
	_, err := Write(t.Context(), address+"/system", t.TempDir(), twoSystems(new(int)))
	treetest.Must(t, err)
	defer func(before time.Duration) { patience = before }(patience)
	patience = 500 * time.Millisecond
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	for _, stalls := range []string{"/manifests/", "/blobs/"} {
		slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.URL.Path, stalls) {
				<-r.Context().Done()
				return
			}
			proxy.ServeHTTP(w, r)
		}))
		if _, err := readAll(t, slow.URL+"/system"); !errors.Is(err, errSilent) {
			t.Errorf("stalling at %s: %v", stalls, err)
		}
		slow.Close()
	}
}

func TestLocations(t *testing.T) {
	for location, valid := range map[string]bool{
		"out/System.TAR": true, "registry.example/a/b:1": true, "localhost/a": true, "http://cache.example:5000/a": true,
		"registry.example/a@sha256:" + strings.Repeat("0", 64): true,
		"system": false, "team/system": false, "system.tar.gz": false, "registry.example/Upper": false,
		"me:hunter2@registry.example/a": false,
	} {
		err := Check(location)
		if (err == nil) != valid || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", location, err)
		}
	}
}
