package main

// No other tool does this job, so the peer is the grep that a maintainer would try, which is often wrong.
func benchScan(s *session) {
	const words = `__CUDACC_VER__|cudaThread(Synchronize|Exit)|cudaBindTexture|texture *<|` +
		`__shfl(_up|_down|_xor)? *\(|clockRate|computeMode|cuCtxCreate|sm_[35-7][0-9]`
	for _, name := range []string{"gpu-burn", "magma", "pytorch"} {
		s.unpackSource(name, name, "")
		s.compare("scan "+name, s.time(job{command: []string{s.gpudeb, "scan", name, "--for", "cuda=13.0"}, exit: 1}),
			"grep -rE", s.time(job{command: script(`grep -rnE '` + words + `' ` + name + ` | wc -l`)}))
	}
	transition := job{command: []string{s.gpudeb, "scan", "--suite", "trixie", "--for", "cuda=13.0"}, exit: 1}
	s.runOnce(transition) // it downloads the sources
	s.report("scan trixie's CUDA sources", s.time(transition))
}
