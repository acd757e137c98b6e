collectives = static_library(
  'collectives',
  'endpoint.cpp',
  'group.cpp',
  'reduction.cpp',
  'ring.cpp',
  'shared_memory.cpp',
  'tcp_links.cpp',
  cpp_args: '-ftree-vectorize',
  dependencies: base_dep,
)
collectives_dep = declare_dependency(link_with: collectives, dependencies: base_dep)

nccl_sources = files('nccl.cpp')
