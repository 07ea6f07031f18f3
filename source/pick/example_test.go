package pick_test

import (
	"context"
	"fmt"

	"github.com/gpudeb/gpudeb/source/ingest"
	"github.com/gpudeb/gpudeb/source/pick"
)

func Example() {
	found, _ := ingest.Parse("fix", []byte("Subject: Add a notice\n\n--- /dev/null\n+++ b/NOTICE\n@@ -0,0 +1 @@\n+Hello.\n"))
	report, err := pick.Add(context.Background(), "../../examples/saxpy", found.Changes, pick.Options{DryRun: true})
	fmt.Println(report.Patches[0].File, err)
	// Output: debian/patches/Add-a-notice.patch <nil>
}
