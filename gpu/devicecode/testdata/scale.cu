// The one kernel of the fixtures. It needs no header, so that nvcc and hipcc both take it.
extern "C" __attribute__((global)) void scale(float *x) { *x *= 2; }
