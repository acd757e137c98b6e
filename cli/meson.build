cli_sources = files(
  'allocation.cpp',
  'check_command.cpp',
  'connection.cpp',
  'devices_command.cpp',
  'host_lists.cpp',
  'job_commands.cpp',
  'main.cpp',
  'model_commands.cpp',
  'node_commands.cpp',
  'output.cpp',
  'progress.cpp',
  'records.cpp',
  'repl/line_editor.cpp',
  'repl/lua_state.cpp',
  'repl/natives.cpp',
  'repl/repl.cpp',
  'ssh_commands.cpp',
  'status_commands.cpp',
)
cli_sources += custom_target(
  input: 'repl/prelude.lua',
  output: 'repl_files.cpp',
  command: [embed, 'repl_files', '@OUTPUT@', '@INPUT@'],
)
cli_arguments = ['-DRAYLITE_VERSION="@0@"'.format(meson.project_version())]
cli_dependencies = [
  trainer_dep,
  json,
  dependency('CLI11'),
  dependency('libedit', include_type: 'system'),
  dependency('lua5.4-c++', 'lua', include_type: 'system'),
]
