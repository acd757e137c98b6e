project('libcsv', 'c', default_options: ['warning_level=0', 'werror=false'])
dep = declare_dependency(link_with: static_library('csv', 'libcsv.c', install: true), include_directories: '.')
