project('protozero')
dep = declare_dependency(include_directories: include_directories('include', is_system: true))
