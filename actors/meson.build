actors = static_library(
  'actors',
  'actor.cpp',
  'cluster.cpp',
  'directory.cpp',
  'future.cpp',
  'link.cpp',
  'object.cpp',
  'output_relay.cpp',
  'registry.cpp',
  'runtime.cpp',
  'shared_room.cpp',
  'worker.cpp',
  dependencies: scheduler_client_dep,
)
actors_dep = declare_dependency(link_with: actors, dependencies: scheduler_client_dep)
