compiler.has_header('msgpack.hpp', required: true)
compiler.has_header('zmq.hpp', required: true)
spdlog = dependency('spdlog', include_type: 'system')
threads = dependency('threads')

base = static_library(
  'base',
  'device/buffer.cpp',
  'device/device.cpp',
  'device/gpu_module.cpp',
  'environment.cpp',
  'files.cpp',
  'hash.cpp',
  'log.cpp',
  'process.cpp',
  'signals.cpp',
  'text.cpp',
  'waker.cpp',
  'wire/address.cpp',
  'wire/cluster_key.cpp',
  'wire/codec.cpp',
  'wire/network.cpp',
  'wire/socket.cpp',
  cpp_args: [
    '-DRAYLITE_BUILD_FOLDER="@0@"'.format(meson.project_build_root()),
    '-DRAYLITE_INSTALL_FOLDER="@0@"'.format(get_option('prefix') / programs_folder),
  ],
  include_directories: root,
  dependencies: [spdlog, threads, dependency('libzmq', include_type: 'system'), dependency('libsodium'), dependency('libxxhash')],
)
base_dep = declare_dependency(link_with: base, include_directories: root, dependencies: [spdlog, threads])

cuda_device_sources = files('device/cuda_device.cpp')
