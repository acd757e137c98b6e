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

compiler.has_header('protozero/pbf_reader.hpp', required: true)
data = static_library(
  'data',
  'data/augment.cpp',
  'data/catalog.cpp',
  'data/codecs.cpp',
  'data/download.cpp',
  'data/example.cpp',
  'data/gzip.cpp',
  'data/idx.cpp',
  'data/image.cpp',
  'data/image_folder.cpp',
  'data/loader.cpp',
  'data/order.cpp',
  'data/public_sets.cpp',
  'data/tfrecord.cpp',
  override_options: ['optimization=3'],
  dependencies: [actors_dep, dependency('zlib'), dependency('libcurl'), dependency('libturbojpeg'), dependency('libpng'), dependency('libisal')],
)
data_dep = declare_dependency(link_with: data, dependencies: actors_dep)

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
  'feed.cpp',
  'inputs.cpp',
  'inspect.cpp',
  'job.cpp',
  'job_values.cpp',
  'loop.cpp',
  'model_source.cpp',
  'resume.cpp',
  'run_folder.cpp',
  'schedule.cpp',
  'staffing.cpp',
  'trained_model.cpp',
  'trainee.cpp',
  builtin_files,
  dependencies: [worker_group_dep, data_dep, models_dep, dependency('tomlplusplus', include_type: 'system')],
)
trainer_dep = declare_dependency(link_with: trainer, dependencies: [worker_group_dep, data_dep, models_dep])
