package pipeline

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/backend"
	"github.com/gpudeb/gpudeb/source"
)

// The jobs' commands, in POSIX shell. Both engines run the same ones.

// out holds all that a job writes. Engines keep only what is inside the checkout, and gpudeb never packs its output.
const out = source.PipelineDir

const planFile, cacheDir = out + "/plan.json", out + "/.cache/gpudeb"

// Out is out, for the templates.
func (*jobs) Out() string { return out }

// CachePaths leaves out the sandbox's layers, whose owners and whiteouts no engine's cache preserves.
func (*jobs) CachePaths() []string {
	return []string{cacheDir + "/debs", cacheDir + "/indexes", cacheDir + "/sources"}
}

// CcachePath is kept apart from CachePaths, as it changes with every build.
func (*jobs) CcachePath() string { return cacheDir + "/ccache" }

// Ccache reports whether the builds use it.
func (j *jobs) Ccache() bool { return slices.Contains(j.BuildArgs, "--ccache=true") }

// InstallScript installs gpudeb where it is missing, and does nothing elsewhere.
func (j *jobs) InstallScript() []string {
	return []string{`if ! command -v gpudeb >/dev/null; then
  deb=${GPUDEB_DEB:-` + quote(j.Deb) + `}
  : "${deb:?gpudeb is not installed: set the CI variable GPUDEB_DEB to the URL or path of its .deb}"
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  install="$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends"
  $as_root apt-get update -qq
  $install ca-certificates git pristine-tar
  copy=$(mktemp -d)/gpudeb.deb
  case $deb in
    *://*) /usr/lib/apt/apt-helper download-file "$deb" "$copy" ;;
    *) cp -- "$deb" "$copy" ;;
  esac
  $install "$copy"` + j.backendPackages() + `
fi`}
}

// Isolated reports whether builds need namespaces of their own.
func (j *jobs) Isolated() bool { return j.Backend != backend.Host || j.IsRoute && j.Test }

func (j *jobs) backendPackages() string {
	if j.Backend == backend.Sbuild {
		return " sbuild"
	}
	return ""
}

func (j *jobs) LintScript() []string {
	return []string{command("gpudeb", "lint", operand(j.Package))}
}

// runNumber names the variable that counts a project's pipelines.
var runNumber = map[Engine]string{GitLab: "CI_PIPELINE_IID", GitHub: "GITHUB_RUN_NUMBER"}

// mergeRequest names a variable that is set only in the pipeline of a merge or pull request.
var mergeRequest = map[Engine]string{GitLab: "CI_MERGE_REQUEST_IID", GitHub: "GITHUB_HEAD_REF"}

// PlanScript passes even if some cells cannot be built: their own jobs say why, and the others go ahead.
func (j *jobs) PlanScript() []string {
	args := []string{"gpudeb", "plan", operand(j.Package), "--output=" + out}
	for _, suite := range j.suites {
		args = append(args, "--suite="+suite)
	}
	if j.IsRoute {
		args = slices.Concat([]string{"gpudeb", "backport", "--dry-run"}, j.routeArgs)
	}
	plan := command(append(args, j.PlanArgs...)...) + j.buildNumber()
	return append(j.preparation(),
		plan+" || [ $? = 1 ]",
		plan+" --json > "+planFile+" || [ -s "+planFile+" ]")
}

func (j *jobs) buildNumber() string {
	if j.planned.Official { // the archive decides an official upload's counter
		return ""
	}
	return ` --build-number="${` + runNumber[j.engine] + `:-0}"`
}

// BuildScript builds the cell or step in $CELL.
func (j *jobs) BuildScript() []string {
	args := []string{"gpudeb", "build", operand(j.Package), "--output=" + out, "--plan=" + planFile}
	choice := ` --cell="$CELL"`
	if j.IsRoute {
		args, choice = slices.Concat([]string{"gpudeb", "backport"}, j.routeArgs), j.buildNumber()+` --step="$CELL"`
	}
	build := command(slices.Concat(args, []string{"--backend=" + j.Backend.String()}, j.BuildArgs)...) + choice
	// Code that nobody has reviewed yet may not write to the shared compile cache.
	lines := append(j.preparation(), `[ -z "${`+mergeRequest[j.engine]+`:-}" ] || export GPUDEB_CCACHE_READ_ONLY=true`)
	if j.Backend == backend.Sbuild { // it needs subordinate ids even as root
		lines = append(lines,
			`for ids in /etc/subuid /etc/subgid; do`,
			`  [ "$(id -u)" != 0 ] || grep -qs ^root: $ids || echo root:1000000:65536 >> $ids`,
			`done`)
	}
	if j.engine != GitHub || j.Image != NoImage {
		return append(lines, build)
	}
	// On the runner itself, the job is a user who has sudo.
	if j.Backend != backend.Host {
		return append(lines, allowNamespaces, build)
	}
	return append(lines, `trap 'sudo chown -R "$(id -u):$(id -g)" `+out+`' EXIT`, "sudo --preserve-env "+build)
}

// ReportCommand may be followed by more options.
func (j *jobs) ReportCommand() string {
	expected := " --plan="
	if j.IsRoute {
		expected = " --route="
	}
	return "gpudeb report " + out + expected + planFile +
		" --html=" + out + "/report.html --junit=" + out + "/junit.xml"
}

// allowNamespaces lifts Ubuntu's ban on the namespaces of ordinary users.
const allowNamespaces = "sudo sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0"

func (*jobs) cachePreparation() []string {
	return []string{"mkdir -p " + out, `export XDG_CACHE_HOME="$PWD/` + out + `/.cache"`}
}

func (j *jobs) preparation() []string {
	lines := j.cachePreparation()
	for _, before := range j.Before {
		lines = append(lines, command("sh", "-ec", before))
	}
	return lines
}

// operand is a package in a form that is not taken for an option.
func operand(name string) string {
	if strings.HasPrefix(name, "-") {
		return "./" + name
	}
	return name
}
