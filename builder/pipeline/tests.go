package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// test is the job that tests one cell.
type test struct {
	Cell    string `json:"id"`
	Suite   string `json:"suite"`
	Variant string `json:"variant"`
	Image   string `json:"image"`
	// GPU is --gpu, or empty.
	GPU string `json:"gpu"`
	// Tags choose the runner. On GitLab they are empty unless the job needs a GPU.
	Tags []string `json:"runner"`
}

// addTests gives each cell a test job, on a GPU's runner if it has a toolkit and there is a tag for its vendor.
func (j *jobs) addTests() error {
	tags, err := tagsByVendor(j.GPUTags)
	if err != nil || !j.Test && len(tags) == 0 {
		return err
	}
	for _, cell := range j.planned.Cells {
		t := test{Cell: cell.ID, Suite: cell.Suite, Variant: cell.Variant, Image: j.Images[cell.Suite]}
		t.Tags = gpuTags(cell, tags)
		if len(t.Tags) > 0 {
			t.GPU = "--gpu"
		} else if j.engine == GitHub {
			t.Tags = j.RunsOn()
		}
		j.Tests = append(j.Tests, t)
	}
	return nil
}

// tagsByVendor reads tags such as "gpu" and "nvidia=h100". The vendor of the first kind is "".
func tagsByVendor(given []string) (map[string][]string, error) {
	vendors := lists.Map(gpu.Vendors(), func(d *gpu.Descriptor) string { return strings.ToLower(d.Vendor) })
	tags := map[string][]string{}
	for _, text := range given {
		vendor, tag, named := strings.Cut(text, "=")
		vendor = strings.ToLower(vendor)
		if !named {
			vendor, tag = "", text
		}
		if tag == "" || named && !slices.Contains(vendors, vendor) {
			return nil, fmt.Errorf("--gpu-tag %q is neither TAG nor VENDOR=TAG; the vendors are %s",
				text, strings.Join(vendors, " and "))
		}
		tags[vendor] = append(tags[vendor], tag)
	}
	return tags, (Options{Tags: given}).Check()
}

// gpuTags chooses the first vendor that has tags for a toolkit that runs on any GPU.
func gpuTags(cell *plan.Cell, tags map[string][]string) []string {
	toolkit := cell.Toolchain.Toolkit
	if !slices.Contains(gpu.Descriptors(), toolkit.Descriptor()) {
		return nil
	}
	for _, vendor := range gpu.Vendors() {
		fits := toolkit.Vendor() == nil || toolkit.Vendor() == vendor
		if own := tags[strings.ToLower(vendor.Vendor)]; fits && len(own) > 0 {
			return slices.Concat(tags[""], own)
		}
	}
	if len(tags) > 1 {
		return nil // the plain tags only narrow those of the vendors
	}
	return tags[""]
}

// TestScript tests the cell in $CELL, with the option in $GPU.
func (j *jobs) TestScript() []string {
	lines := j.cachePreparation()
	if j.engine == GitHub && j.Image == NoImage {
		lines = append(lines, allowNamespaces)
	}
	return append(lines, `gpudeb test "`+out+`/$CELL" ${GPU:+"$GPU"} `+command(j.TestArgs...))
}
