project('random123')
dep = declare_dependency(include_directories: include_directories('include', is_system: true))
# raylite's own headers include these.
install_subdir('include/Random123', install_dir: get_option('includedir') / 'raylite')
