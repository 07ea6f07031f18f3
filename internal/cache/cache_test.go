package cache

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestADamagedRecordIsNotFound(t *testing.T) {
	c := Open(t.TempDir())
	c.Write(Solutions, "a", []byte("answer"))
	if data, found := c.Read(Solutions, "a"); !found || string(data) != "answer" {
		t.Fatalf("got %q, %v", data, found)
	}
	must(t, os.Truncate(c.Path(Solutions, "a"), 68))
	if data, found := c.Read(Solutions, "a"); found {
		t.Errorf("got %q", data)
	}
}

func TestADirectoryIsMadeAgainOnlyAfterDamage(t *testing.T) {
	for claim, c := range map[string]struct {
		change func(file string) error
		made   int
	}{
		"untouched":    {func(string) error { return nil }, 1},
		"written anew": {func(file string) error { return os.WriteFile(file, []byte("good"), 0o644) }, 1},
		"another size": {func(file string) error { return os.WriteFile(file, nil, 0o644) }, 2},
		"another mode": {func(file string) error { return os.Chmod(file, 0o700) }, 2},
		"a file less":  {os.Remove, 2},
		"a file more":  {func(file string) error { return os.WriteFile(file+"2", nil, 0o644) }, 2},
		"no seal":      {func(file string) error { return os.Remove(filepath.Join(filepath.Dir(file), sealName)) }, 2},
	} {
		t.Run(claim, func(t *testing.T) {
			store, made := Open(t.TempDir()), 0
			defer store.Close()
			get := func() string {
				dir, err := store.Make(t.Context(), Sources, "a", nil, func(dir string) error {
					made++
					return os.WriteFile(filepath.Join(dir, "file"), []byte("good"), 0o644)
				})
				must(t, err)
				return filepath.Join(dir, "file")
			}
			must(t, c.change(get()))
			if data, _ := os.ReadFile(get()); string(data) != "good" || made != c.made {
				t.Errorf("got %q, made %d times", data, made)
			}
		})
	}
}

func TestAnEntryIsSparedWhileItIsInUse(t *testing.T) {
	user := Open(t.TempDir())
	_, err := user.Use(t.Context(), CompilerCaches, "a")
	must(t, err)
	for _, want := range []int{0, 1} {
		removed, err := Open(user.Dir()).Prune(t.Context(), PruneOptions{All: true})
		if err != nil || len(removed) != want {
			t.Errorf("removed %v (%v), want %d", removed, err, want)
		}
		user.Close()
	}
}

func TestScratchSpaceIsSweptOnlyWhenAbandoned(t *testing.T) {
	c := Open(t.TempDir())
	abandoned := c.Path(scratchDir, "abandoned")
	must(t, os.MkdirAll(abandoned, 0o700))
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			for range 200 {
				dir, remove, err := c.Scratch(t.Context())
				if err == nil {
					c.sweep()
					err = os.WriteFile(dir+"/file", nil, 0o644)
					remove()
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	runs.Wait()
	if left, err := os.ReadDir(c.Path(scratchDir, "")); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}
