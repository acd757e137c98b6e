test_files = [
  'actors/calls',
  'base/base',
  'base/wire',
  'cluster/jobs',
  'cluster/nodes',
  'cluster/training',
  'collectives/collectives',
  'models/gradients',
  'models/keras',
  'scheduler/agent',
  'scheduler/head',
  'trainer/data',
  'trainer/download',
  'trainer/job',
  'trainer/worker_group',
]

test_sources = files(
  'models/reference.cpp',
  'support/hosts.cpp',
  'support/jobs.cpp',
  'support/sandbox.cpp',
  'support/test.cpp',
)
foreach name : test_files
  test_sources += files(name + '_test.cpp')
endforeach

# Apart, because Catch2 2 needs a macro defined before its header, which the others have precompiled.
test_main = static_library(
  'test_main',
  'main.cpp',
  dependencies: [actors_dep, catch],
  override_options: ['optimization=0'],
)

tests = executable(
  'tests',
  test_sources,
  cpp_args: '-DRAYLITE_SOURCE_FOLDER="@0@"'.format(meson.project_source_root()),
  cpp_pch: 'support/precompiled.hpp',
  link_whole: test_main,
  dependencies: [trainer_dep, node_dep, catch, json, highway, httplib],
  override_options: ['optimization=1'],
)

foreach name : test_files
  test(
    name,
    tests,
    args: ['--filenames-as-tags', '[#@0@_test]'.format(name.split('/')[1]), '--out', '/dev/stderr'],
    depends: [raylite, node],
    # More threads than one exercises the kernels' splitting on any machine.
    env: {'OMP_NUM_THREADS': '3', 'OMP_WAIT_POLICY': 'passive'},
    protocol: 'tap',
    timeout: 300,
  )
endforeach
