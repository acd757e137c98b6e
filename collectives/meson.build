collectives = static_library(
  'collectives',
  'endpoint.cpp',
  'group.cpp',
  'operations.cpp',
  'reduction.cpp',
  'ring.cpp',
  'shared_memory.cpp',
  'tcp_links.cpp',
  override_options: ['optimization=3'],
  dependencies: base_dep,
)
collectives_dep = declare_dependency(link_with: collectives, dependencies: base_dep)

nccl_sources = files('nccl.cpp')
