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
precompiled = 'pch/common.hpp'

subdir('base')
subdir('scheduler')

node = executable('raylite-node', 'cli/node_main.cpp', dependencies: node_dep)
