package gpu

import "strconv"

// OpenCL is Khronos's interface, whose drivers compile the kernels when the program runs.
const OpenCL Toolkit = "opencl"

var openCLToolkit = Descriptor{
	Toolkit: OpenCL, Title: "OpenCL", Releases: openCLReleases,
	Needs: []Need{{
		Name: "opencl", Package: "opencl-c-headers", release: func(t *Toolchain) *Release { return &t.OpenCL },
		Through: []string{"ocl-icd-opencl-dev", "opencl-dev"},
		Aliases: []string{"opencl-headers", "opencl-clhpp-headers"},
	}},
	Access: Access{
		Nodes: []string{"/dev/dri/renderD*"}, Sys: []string{"/sys"}, OnCPU: "pocl-opencl-icd", OnCPULibrary: "libpocl.so*",
	},
	configure: configureOpenCL,
}

func configureOpenCL(s *settings, t Toolchain, compiles bool) {
	s.description.text("GPU_OPENCL_VERSION", t.OpenCL.String())
	if !t.OpenCL.IsZero() {
		s.macros.text("CL_TARGET_OPENCL_VERSION", strconv.Itoa(100*t.OpenCL.Major+10*t.OpenCL.Minor))
	}
	if compiles {
		s.libraries = []string{"-lOpenCL"}
	}
}
