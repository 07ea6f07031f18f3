-include config.mk

PREFIX = /usr/local
CXXFLAGS ?= -O2
NVCC = $(CUDA)/bin/nvcc --libdevice-directory $(LIBDEVICE) -O2
CUDA_STANDARD = c++20

LIBS_cuda = -L$(CUDA)/lib64 -lcudart_static -ldl -lpthread -lrt
LIBS_hip-nvidia = $(LIBS_cuda)
LIBS_hip = -lamdhip64
LIBS_opencl = -lOpenCL

saxpy: main.o $(BACKEND).o
	$(CXX) $(LDFLAGS) -o $@ $^ $(LIBS_$(BACKEND))

%.o: src/%.cpp config.h
	$(CXX) -I. $(CPPFLAGS) $(CXXFLAGS) -c -o $@ $<

cuda.o: src/gpu.cu
	$(NVCC) -std=$(CUDA_STANDARD) $(GPUFLAGS) -c -o $@ $<

hip-nvidia.o: src/gpu.cu
	$(NVCC) -DSAXPY_HIP $(GPUFLAGS) -c -o $@ $<

hip.o: src/gpu.cu
	hipcc -O2 -fPIE -DSAXPY_HIP $(GPUFLAGS) -x hip -c -o $@ $<

check: saxpy
ifeq ($(BACKEND),cpu)
	./saxpy
endif

install: saxpy
	install -D saxpy $(DESTDIR)$(PREFIX)/bin/saxpy

clean:
	rm -f saxpy *.o config.mk config.h

.PHONY: check install clean
