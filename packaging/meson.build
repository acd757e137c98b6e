# The programs find each other, and the GPU module, side by side.
install_symlink(
  'raylite',
  install_dir: get_option('bindir'),
  pointing_to: get_option('prefix') / programs_folder / 'raylite',
)
meson.add_install_script('install-headers', meson.project_source_root(), get_option('includedir') / 'raylite')

library = static_library(
  'raylite',
  link_whole: [base, scheduler_client, actors, collectives, worker_group, data, models, cpu_kernels],
  install: true,
)

import('pkgconfig').generate(
  name: 'raylite',
  description: 'Actors, collectives and training on a cluster',
  subdirs: 'raylite',
  extra_cflags: ['-DMSGPACK_NO_BOOST', '-DMSGPACK_ZONE_CHUNK_SIZE=1000'],
  libraries: ['-L${libdir}', '-lraylite', '-ldnnl', '-lcsv', '-fopenmp', '-pthread'],
  requires: ['spdlog', 'libzmq', 'libsodium', 'libxxhash', 'libhwy', 'hdf5', 'libzip', 'zlib', 'libcurl', 'libturbojpeg', 'libpng', 'libisal'],
)
install_data('raylite-config.cmake', install_dir: get_option('libdir') / 'cmake/raylite')

foreach shell, place : {'bash': 'bash-completion/completions/raylite', 'fish': 'fish/vendor_completions.d/raylite.fish', 'zsh': 'zsh/vendor-completions/_raylite'}
  install_data('completions/raylite.' + shell, install_dir: get_option('datadir'), rename: place)
endforeach
