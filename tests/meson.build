test_files = [
  'actors/calls',
  'actors/library',
  'base/base',
  'base/wire',
  'cluster/checkpoints',
  'cluster/dashboard',
  'cluster/elastic',
  'cluster/failures',
  'cluster/help',
  'cluster/jobs',
  'cluster/launcher',
  'cluster/network',
  'cluster/nodes',
  'cluster/own_data',
  'cluster/programs',
  'cluster/repl',
  'cluster/reports',
  'cluster/servers',
  'cluster/tables',
  'cluster/training',
  'collectives/collectives',
  'fuzz/decoders',
  'gpu/assignment',
  'gpu/ops',
  'gpu/ranks',
  'models/embeddings',
  'models/gradients',
  'models/keras',
  'scheduler/agent',
  'scheduler/head',
  'scheduler/simulation',
  'trainer/csv',
  'trainer/data',
  'trainer/download',
  'trainer/elastic_group',
  'trainer/images',
  'trainer/job',
  'trainer/ranking',
  'trainer/records',
  'trainer/worker_group',
]

test_sources = files(
  'collectives/suite.cpp',
  'fuzz/decoders.cpp',
  'models/reference.cpp',
  'support/browser.cpp',
  'support/hosts.cpp',
  'support/images.cpp',
  'support/jobs.cpp',
  'support/sandbox.cpp',
  'support/tables.cpp',
)
foreach name : test_files
  test_sources += files(name + '_test.cpp')
endforeach

# Apart, because Catch2 2 needs a macro defined before its header, which the others have precompiled.
test_main = static_library(
  'test_main',
  'main.cpp',
  'support/test.cpp',
  dependencies: [actors_dep, catch],
  override_options: ['optimization=0'],
)

subdir('gpu/simulated')

tests = executable(
  'tests',
  test_sources,
  cpp_pch: 'support/precompiled.hpp',
  link_whole: test_main,
  dependencies: [trainer_dep, node_dep, catch, json, highway, httplib, protozero, dependency('libpng')],
  override_options: ['optimization=1'],
)

runs = []
foreach name : test_files
  # More threads than one exercises the kernels' splitting on any machine.
  runs += [[name, name, {'OMP_NUM_THREADS': '3', 'OMP_WAIT_POLICY': 'passive'}, []]]
endforeach
foreach name : cuda.found() ? ['gpu/ops', 'gpu/ranks'] : []
  simulation = {
    'SIMULATED_GPUS': '1',
    'RAYLITE_GPU_MODULE': simulated_module.full_path(),
    'LD_LIBRARY_PATH': meson.current_build_dir() / 'gpu/simulated',
  }
  runs += [['simulated ' + name, name, simulation, simulated_module]]
endforeach

foreach run : runs
  test(
    run[0],
    tests,
    args: ['--filenames-as-tags', '[#@0@_test]'.format(run[1].split('/')[1]), '--out', '/dev/stderr'],
    env: run[2],
    depends: [programs, examples, simulated_nvml, run[3]],
    workdir: meson.project_source_root(),
    protocol: 'tap',
    timeout: 300,
  )
endforeach

# A program of its own, so that the others start without loading cuDNN.
descriptors_test = executable(
  'descriptors_test',
  'gpu/descriptors_test.cpp',
  cuda.found() ? ['../models/cuda/descriptors.cpp', cuda_device_sources] : [],
  cpp_args: cuda.found() ? '-DRAYLITE_HAS_CUDA' : [],
  link_whole: test_main,
  dependencies: [actors_dep, models_dep, catch, cuda],
)
test('gpu/descriptors', descriptors_test, args: ['--out', '/dev/stderr'], protocol: 'tap')

if compiler.get_id() == 'clang'
  executable(
    'fuzzer',
    'fuzz/decoders.cpp',
    'fuzz/main.cpp',
    link_args: '-fsanitize=fuzzer',
    dependencies: trainer_dep,
    build_by_default: false,
  )
endif
