package result

import (
	"fmt"
	"testing"
)

func TestARunReplacesOnlyItsOwnKindsOnItsOwnGPU(t *testing.T) {
	r, err := Read("testdata/format1")
	if err != nil || !r.OK() {
		t.Fatalf("got %+v, %v", r, err)
	}
	r.Record([]Test{{Name: Install, Status: TestFailed}, {Name: "autopkgtest:a", Status: TestSkipped}})
	if r.OK() {
		t.Error("a failed test must count")
	}
	r.Record([]Test{{Name: "autopkgtest:user/b", Status: TestPassed}})
	r.Record([]Test{{Name: Install, Status: TestPassed}, {Name: "autopkgtest:a", Status: TestPassed, GPU: "H100"}})
	dir := t.TempDir()
	if err := r.Write(dir); err != nil {
		t.Fatal(err)
	}
	r, err = Read(dir)
	got := fmt.Sprint(r.Format, r.OK(), err)
	for _, test := range r.Tests {
		got += fmt.Sprintf("; %s %s", test.Title(), test.Status)
	}
	const want = "2 true <nil>; autopkgtest:a skipped; autopkgtest:user/b passed; install passed; autopkgtest:a on H100 passed"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
