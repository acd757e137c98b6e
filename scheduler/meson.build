scheduler_client = static_library(
  'scheduler_client',
  'client/access.cpp',
  'client/channel.cpp',
  'client/home.cpp',
  'client/job_follower.cpp',
  'client/local_node.cpp',
  'protocol.cpp',
  'records.cpp',
  'resources.cpp',
  'store/blob.cpp',
  'store/store.cpp',
  dependencies: base_dep,
)
scheduler_client_dep = declare_dependency(link_with: scheduler_client, dependencies: base_dep)

node_library = static_library(
  'node',
  'agent/agent.cpp',
  'agent/children.cpp',
  'agent/cores.cpp',
  'agent/gpus.cpp',
  'agent/job_logs.cpp',
  'agent/load.cpp',
  'agent/log_service.cpp',
  'agent/outputs.cpp',
  'head/actors.cpp',
  'head/database.cpp',
  'head/head.cpp',
  'head/jobs.cpp',
  'head/nodes.cpp',
  'head/placement.cpp',
  'head/recovery.cpp',
  'head/server.cpp',
  dependencies: [scheduler_client_dep, dependency('sqlite3')],
)
node_dep = declare_dependency(link_with: node_library, dependencies: scheduler_client_dep)
