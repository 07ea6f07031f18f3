// Package pipeline writes the configuration under which a CI engine builds a plan's cells side by side.
//
// Every pipeline has the same four stages. Lint checks the packaging. Plan freezes the versions of that run.
// A job for each cell builds it from the frozen plan. Report merges the results, and fails unless all are good.
package pipeline

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/gpudeb/gpudeb/builder/backend"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// Engine is a CI system.
type Engine string

// GitLab's jobs are those of the plan at hand. GitHub's matrix follows the plan that each run makes.
const (
	GitLab Engine = "gitlab"
	GitHub Engine = "github"
)

const (
	// DefaultImage names each suite's official container image.
	DefaultImage = "{vendor}:{suite}"
	// NoImage runs the jobs on the runner itself.
	NoImage = "none"
)

// Options says what the jobs run. Paths are taken from the root of the repository.
type Options struct {
	// Package is the PACKAGE argument; default ".". Lint says that it is a tree, which can be linted.
	Package string
	Lint    bool
	// PlanArgs and BuildArgs are further arguments of gpudeb plan and gpudeb build. The suites come from the plan.
	PlanArgs, BuildArgs []string
	// Backend is that of gpudeb build; default the host's. The others need a privileged container.
	Backend backend.Backend
	// Image is each job's container image, in which {vendor} and {suite} are filled in; default DefaultImage.
	Image string
	// Tags choose the runners: GitLab's tags, or the labels of GitHub's runs-on.
	Tags []string
	// Test adds a job that tests each cell, with the further arguments TestArgs. It needs a privileged container.
	Test     bool
	TestArgs []string
	// GPUTags choose the runners that test the cells with a toolkit. Each is TAG or VENDOR=TAG. They imply Test.
	GPUTags []string
	// Deb is the URL or path of gpudeb's own package, for images that lack it. The CI variable GPUDEB_DEB overrides it.
	Deb string
	// Before holds shell commands that run before each plan and build, for instance to fetch the orig tarball.
	Before []string
}

//go:embed gitlab.yml.tmpl github.yml.tmpl
var templates embed.FS

// Write returns an engine's configuration for a plan's cells. Whatever the options hold stays text, in YAML,
// in the engine's own expressions and in the shell.
func Write(engine Engine, planned *plan.Plan, options Options) ([]byte, error) {
	j, err := newJobs(engine, planned, options)
	if err != nil {
		return nil, err
	}
	for _, cell := range planned.Cells {
		j.Builds = append(j.Builds, build{Cell: cell.ID, Dir: cell.ID, Image: j.Images[cell.Suite]})
	}
	if err := j.addTests(); err != nil {
		return nil, err
	}
	return j.render()
}

func (j *jobs) render() ([]byte, error) {
	// For UTF-8, Go's escapes are YAML's too.
	functions := template.FuncMap{"yaml": strconv.Quote, "script": yamlScript, "json": jsonText, "join": strings.Join}
	name := string(j.engine) + ".yml.tmpl"
	parsed, err := template.New(name).Delims("<%", "%>").Funcs(functions).ParseFS(templates, name)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = parsed.Execute(&text, j)
	return text.Bytes(), err
}

// jobs is what the templates are filled from.
type jobs struct {
	Options
	engine  Engine
	planned *plan.Plan
	Builds  []build
	Tests   []test
	// IsRoute says that the builds are the steps of a route, and routeArgs ask gpudeb backport for it.
	IsRoute   bool
	routeArgs []string
	Images    map[string]string // by suite; empty under NoImage
	suites    []string          // as --suite takes them
}

// build is the job of one cell or step.
type build struct {
	// Cell is the cell's id or the step's source, and Dir its directory in OUT.
	Cell, Dir, Image string
	// ID names a step's job on GitHub, and After has the steps whose results it needs.
	ID    string
	After []build
}

func newJobs(engine Engine, planned *plan.Plan, options Options) (*jobs, error) {
	options.Package, options.Image = cmp.Or(options.Package, "."), cmp.Or(options.Image, DefaultImage)
	options.Backend = cmp.Or(options.Backend, backend.Host)
	if err := options.Check(); err != nil {
		return nil, err
	}
	j := &jobs{Options: options, engine: engine, planned: planned, Images: map[string]string{}}
	if engine == GitHub && j.RunsOn()[0] == "" {
		return nil, fmt.Errorf("GitHub has no runners for %s\n  name your own with --tag LABEL", planned.Architecture)
	}
	for _, cell := range planned.Cells {
		if err := j.addSuite(cell.SuiteName()); err != nil {
			return nil, err
		}
	}
	return j, nil
}

func (j *jobs) addSuite(name string) error {
	j.suites = lists.AppendNew(j.suites, name)
	suite, err := archive.LookupSuite(name)
	if err != nil || j.Image == NoImage {
		return err
	}
	if first, _ := archive.LookupSuite(j.suites[0]); first.Vendor != suite.Vendor {
		return fmt.Errorf("one job plans all cells, and the image of %s has no mirror for %s\n"+
			"  write one pipeline for Debian's suites, and another for Ubuntu's", first.Codename, suite.Codename)
	}
	image := strings.NewReplacer("{vendor}", suite.Vendor, "{suite}", suite.Codename).Replace(j.Image)
	if valid, _ := regexp.MatchString(`^\w[\w./:@-]*$`, image); !valid {
		return fmt.Errorf("%q is not the name of a container image\n  give one such as %s, or %s",
			j.Image, DefaultImage, NoImage)
	}
	j.Images[suite.Codename] = image
	return nil
}

// MainImage is the image of the jobs that belong to no cell.
func (j *jobs) MainImage() string { return j.Images[j.planned.Cells[0].Suite] }

// gitHubRunners are the machines that GitHub itself provides.
var gitHubRunners = map[string]string{"amd64": "ubuntu-24.04", "arm64": "ubuntu-24.04-arm"}

// gitHubSuite is what those machines run.
const gitHubSuite = "noble"

// RunsOn is the labels of GitHub's runners.
func (j *jobs) RunsOn() []string {
	if len(j.Tags) > 0 {
		return j.Tags
	}
	return []string{gitHubRunners[j.planned.Architecture]}
}
