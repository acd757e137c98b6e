# A copy, because Meson would put a library's folder in the path of every test, and hide a real driver.
simulated_nvml = custom_target(
  input: shared_module('simulated-nvml', 'nvml.cpp'),
  output: 'libnvidia-ml.so.1',
  command: ['cp', '@INPUT@', '@OUTPUT@'],
)

if cuda.found()
  simulated_module = shared_module(
    'simulated-cuda',
    'cublas.cpp',
    'cudnn.cpp',
    'nccl.cpp',
    'runtime.cpp',
    name_prefix: '',
    override_options: ['unity=off'],  # Each stands in for a library of its own.
    link_whole: gpu_host_code,
    link_args: ['-Wl,--no-undefined', '-Wl,-Bsymbolic'],
    dependencies: [models_dep, cuda.partial_dependency(compile_args: true, includes: true)],
  )
endif
