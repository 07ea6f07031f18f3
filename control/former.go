package control

import "strings"

// RevertToFirstInclude makes rendered files include gpu.mk as gpudeb's first release did. A version that a plan of that
// release has fixed then still gets the very source that it was given to.
func (f Files) RevertToFirstInclude() {
	const listRestored = "\n# The including makefile still finds its own name at the end of this list.\n" +
		"MAKEFILE_LIST := $(filter-out $(lastword $(MAKEFILE_LIST)),$(MAKEFILE_LIST))\n"
	f.Put(settingsFile, []byte(strings.Replace(f.text(settingsFile), listRestored, "", 1)))
	f.Put(rulesFile, []byte(strings.Replace(f.text(rulesFile), includeLine, "include "+settingsFile+"\n", 1)))
}
