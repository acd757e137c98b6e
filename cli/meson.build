cli_sources = files(
  'connection.cpp',
  'devices_command.cpp',
  'job_commands.cpp',
  'main.cpp',
  'node_commands.cpp',
  'output.cpp',
  'progress.cpp',
  'status_commands.cpp',
)
cli_arguments = ['-DRAYLITE_VERSION="@0@"'.format(meson.project_version())]
cli_dependencies = [trainer_dep, json, dependency('CLI11')]
