worker_group = static_library(
  'worker_group',
  'group/coordinator.cpp',
  'group/event.cpp',
  'group/member.cpp',
  'group/membership.cpp',
  'group/rank_function.cpp',
  'group/state_keeper.cpp',
  'group/worker_group.cpp',
  dependencies: [actors_dep, collectives_dep, json],
)
worker_group_dep = declare_dependency(link_with: worker_group, dependencies: [actors_dep, collectives_dep])

data = static_library(
  'data',
  'data/download.cpp',
  'data/idx.cpp',
  'data/order.cpp',
  'data/public_sets.cpp',
  dependencies: [base_dep, dependency('zlib'), dependency('libcurl')],
)
data_dep = declare_dependency(link_with: data, dependencies: base_dep)

builtin_files = custom_target(
  input: [
    '../examples/mnist.toml',
    'builtin/mnist-cnn.json',
    'builtin/mnist-sample/t10k-images-idx3-ubyte.gz',
    'builtin/mnist-sample/t10k-labels-idx1-ubyte.gz',
    'builtin/mnist-sample/train-images-idx3-ubyte.gz',
    'builtin/mnist-sample/train-labels-idx1-ubyte.gz',
  ],
  output: 'builtin_files.cpp',
  command: [embed, 'builtin_files', '@OUTPUT@', '@INPUT@'],
)

trainer = static_library(
  'trainer',
  'checkpoint.cpp',
  'checkpointer.cpp',
  'control.cpp',
  'driver.cpp',
  'inputs.cpp',
  'inspect.cpp',
  'job.cpp',
  'loop.cpp',
  'resume.cpp',
  'run_folder.cpp',
  'staffing.cpp',
  'trainee.cpp',
  builtin_files,
  dependencies: [worker_group_dep, data_dep, models_dep, dependency('tomlplusplus', include_type: 'system')],
)
trainer_dep = declare_dependency(link_with: trainer, dependencies: [worker_group_dep, data_dep, models_dep])
