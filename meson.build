project(
  'raylite',
  'cpp',
  version: '0.1.0',
  meson_version: '>=0.61',
  default_options: ['cpp_std=c++20', 'buildtype=custom', 'optimization=2', 'debug=false', 'warning_level=2'],
)

compiler = meson.get_compiler('cpp')
add_project_arguments(
  # Designated initializers leave fields at their defaults on purpose.
  '-Wno-missing-field-initializers',
  '-DMSGPACK_NO_BOOST',
  language: 'cpp',
)
root = include_directories('.')
embed = find_program('scripts/embed.py')
json = dependency('nlohmann_json')

subdir('base')
subdir('scheduler')
subdir('actors')
subdir('collectives')
subdir('models')
subdir('trainer')

subdir('cli')

node = executable('raylite-node', 'cli/node_main.cpp', dependencies: node_dep)
raylite = executable('raylite', cli_sources, cpp_args: cli_arguments, dependencies: cli_dependencies)

catch = dependency('catch2', include_type: 'system', required: get_option('tests'))
httplib = dependency('cpp-httplib', include_type: 'system', required: get_option('tests'))
if catch.found() and httplib.found()
  subdir('tests')
endif
