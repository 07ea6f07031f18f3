package finding

// The tags that steer gpudeb's own code. A tag that is only shown is written where its finding is made.
const (
	TagAlreadyTracked        = "already-tracked"
	TagBinaryChangeMissing   = "binary-change-missing"
	TagBinaryFile            = "binary-file"
	TagBuildFailed           = "build-failed"
	TagDpkgRefusesText       = "dpkg-refuses-text"
	TagEditsKept             = "edits-kept"
	TagGuessWithoutEffect    = "guess-without-effect"
	TagHunkFailed            = "hunk-failed"
	TagInstallFailed         = "install-failed"
	TagLibraryNotInDepends   = "library-not-in-depends"
	TagOrigMissing           = "orig-missing"
	TagMakesUninstallable    = "makes-uninstallable"
	TagNeedsDecision         = "needs-decision"
	TagPatchEndsMidLine      = "patch-ends-mid-line"
	TagPatchKept             = "patch-kept"
	TagPatchTooLarge         = "patch-too-large"
	TagPathOutsideTree       = "path-outside-tree"
	TagShadowed              = "shadowed"
	TagTargetDropped         = "target-dropped"
	TagTargetTooNew          = "target-too-new"
	TagTooLarge              = "too-large"
	TagUnknownToolkitRelease = "unknown-toolkit-release"
	TagUnrecordedEdits       = "unrecorded-edits"
	TagUnusedPatch           = "unused-patch"
)
