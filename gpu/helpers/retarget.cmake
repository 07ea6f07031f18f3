
# A project that asks for "native" gets the targets, since a build machine has no GPU to ask.
function(gpu_answer_native variable access)
  if(access STREQUAL "MODIFIED_ACCESS")
    string(REPLACE " " ";" targets "$ENV{GPU_TARGETS}")
    list(TRANSFORM targets REPLACE "^sm_([0-9]+).*" "\\1")
    set(${variable} "${targets}" PARENT_SCOPE)
  endif()
endfunction()
variable_watch(CMAKE_CUDA_ARCHITECTURES_NATIVE gpu_answer_native)
variable_watch(CMAKE_HIP_ARCHITECTURES_NATIVE gpu_answer_native)
