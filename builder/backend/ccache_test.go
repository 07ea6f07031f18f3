package backend

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// objects builds a script, and returns the checksums of the *.o files that it leaves.
func (f *fixture) objects(backend Backend, depends, script string, change func(*Request)) ([]string, Result) {
	f.Helper()
	r := f.request(depends, script+"\nfind . -name '*.o' | sort | xargs sha256sum")
	change(&r)
	result, err := f.try(backend, r)
	f.must(err)
	return regexp.MustCompile(`(?m)^[0-9a-f]{64}  .*`).FindAllString(f.log.String(), -1), result
}

// cached requires that a build with the cache makes what one without does, with so many hits and misses.
func (f *fixture) cached(claim, depends, script string, hits, misses int) {
	f.Helper()
	want, _ := f.objects(Layered, depends, script, func(*Request) {})
	got, result := f.objects(Layered, depends, script, func(r *Request) { r.Ccache, r.Family = true, f.Name() })
	if len(want) == 0 || !slices.Equal(got, want) || result.CacheHits != hits || result.Compiles != hits+misses {
		f.Errorf("%s: %d hits in %d compiles, want %d in %d; objects:\n%s\nwant:\n%s\n%s", claim, result.CacheHits,
			result.Compiles, hits, hits+misses, strings.Join(got, "\n"), strings.Join(want, "\n"), &f.log)
	}
}

const waysToCallGcc = `
	mkdir -p first second; echo '#define N 1' >second/n.h
	printf '#include <n.h>\nconst char *file = __FILE__;\nint n = N;\n' >a.c
	CHANGE
	touch -d yesterday a.c */*.h
	test -z "$(command -v ccache)"
	flags="$(dpkg-buildflags --get CFLAGS) -I$PWD/first -I$PWD/second"
	for compiler in cc /usr/bin/g++ gcc-$(gcc -dumpversion) $(gcc -dumpmachine)-gcc; do
		name=$(basename $compiler)
		env -i PATH=/usr/bin $compiler $flags -DAS_$((++count)) -O$count -MD -c $PWD/a.c -o $name.o
		grep -q n.h $name.d
	done
	gcc $flags -Wp,-MMD,list,-MQ,a.lo,-MP -c a.c -o listed.o
	grep -q '^a.lo:' list; grep -q 'n.h:$' list`

func TestTheCompileCacheHitsAndChangesNoObject(t *testing.T) {
	f := newFixture(t)
	with := func(change string) string { return strings.Replace(waysToCallGcc, "CHANGE", change, 1) }
	f.cached("a first build misses", "", with(""), 0, 5)
	f.cached("another file in the tree changes nothing", "", with("touch other.h"), 5, 0)
	f.version = "4"
	f.cached("nor does a new upstream version", "", with(""), 5, 0)
	f.deb("toolkit", "1", "", nil)
	f.cached("nor a sibling's dependencies", "toolkit", with(""), 5, 0)
	f.cached("a header that hides another is seen", "", with("echo '#define N 2' >first/n.h"), 0, 5)
	f.cached("and so is a space, which moves a column", "", with("sed -i 's/int n/int  n/' a.c"), 0, 5)
}

func TestAnObjectThatHoldsTheTreesNameIsNotUsedInAnotherTree(t *testing.T) {
	f := newFixture(t)
	const script = `echo 'const char *file = __FILE__;' >a.c; gcc -c $PWD/a.c`
	f.cached("first", "", script, 0, 1)
	f.version = "4"
	f.cached("second", "", script, 0, 1)
}

// objectServer keeps what it is sent. If it is confused, it answers with another object than the one asked for.
type objectServer struct {
	sync.Mutex
	objects  map[string][]byte
	confused bool
}

func (s *objectServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	if r.Method == http.MethodPut {
		s.objects[r.URL.Path], _ = io.ReadAll(r.Body)
		return
	}
	for path, object := range s.objects {
		if (path == r.URL.Path) != s.confused {
			_, _ = w.Write(object)
			return
		}
	}
	http.NotFound(w, r)
}

func TestMachinesShareObjectsThroughAServer(t *testing.T) {
	f := newFixture(t)
	store := &objectServer{objects: map[string][]byte{}}
	server := httptest.NewServer(store)
	defer server.Close()
	const script = `env; cat /usr/bin/gcc; echo 'int n;' >a.c; gcc -c a.c`
	want, _ := f.objects(Layered, "", "echo 'int n;' >a.c; gcc -c a.c", func(*Request) {})
	build := func(claim, family string, readOnly bool, hits int, warns bool) {
		t.Helper()
		f.forgetObjects()
		got, result := f.objects(Layered, "", script, func(r *Request) {
			r.Ccache, r.Family = true, family
			r.SharedCcache = SharedCcache{strings.Replace(server.URL, "//", "//ci:hush-hush@", 1), readOnly}
		})
		warned := notes(result, "shared-ccache-failed")
		if !slices.Equal(got, want) || result.CacheHits != hits || warned != warns ||
			strings.Contains(f.log.String()+fmt.Sprint(result.Findings), "hush-hush") {
			t.Errorf("%s: %d hits, findings %v, objects %v, want %v", claim, result.CacheHits, result.Findings, got, want)
		}
	}
	build("a reader finds nothing at first", "one", true, 0, false)
	build("and has stored nothing", "one", false, 0, false)
	build("a fresh machine hits", "one", true, 1, false)
	build("another package does not", "two", true, 0, false)
	store.confused = true
	build("a wrong answer is not believed", "one", false, 0, true)
	server.Close()
	build("a server that is down costs a warning", "one", false, 0, true)
}
