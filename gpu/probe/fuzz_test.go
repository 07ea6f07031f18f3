package probe

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// FuzzRoot gives every file that Root reads the same content.
func FuzzRoot(f *testing.F) {
	f.Add([]byte("#define CUDART_VERSION 12040\n#define CUDNN_MAJOR 9\n#define NCCL_MAJOR 2\n#define HIP_VERSION_MAJOR 6\n#define HIP_VERSION_MINOR 4\n"))
	f.Add([]byte("CUDA Version 8.0.61\nsimd_count 8\ngfx_target_version 90010\nModel: \t A GPU\nNVRM version: Kernel Module  580.65.06\n"))
	f.Add([]byte("libpocl.so.2\n"))
	root := f.TempDir()
	content := filepath.Join(root, "content")
	if err := os.WriteFile(content, nil, 0o755); err != nil {
		f.Fatal(err)
	}
	for _, name := range []string{
		"usr/bin/nvcc", "usr/include/cuda_runtime_api.h", "usr/include/cudnn_version.h", "usr/include/nccl.h", "usr/include/CL/cl.h",
		"usr/local/cuda-8.0/bin/nvcc", "usr/local/cuda-8.0/version.txt", "opt/rocm/bin/hipcc", "opt/rocm/include/hip/hip_version.h",
		"etc/ld.so.conf", "etc/OpenCL/vendors/a.icd", "proc/driver/nvidia/version", "proc/driver/nvidia/gpus/0/information",
		"sys/class/kfd/kfd/topology/nodes/1/properties",
	} {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			f.Fatal(err)
		}
		if err := os.Link(content, path); err != nil {
			f.Fatal(err)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(content, data, 0o755); err != nil {
			t.Fatal(err)
		}
		result, err := Root(root)
		if err == nil {
			_, err = json.Marshal(result)
		}
		if err != nil {
			t.Errorf("what a file holds made the probe fail: %v", err)
		}
	})
}
