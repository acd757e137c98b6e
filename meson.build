project(
  'raylite',
  'cpp',
  version: '0.1.0',
  meson_version: '>=0.61',
  default_options: [
    'cpp_std=c++20',
    'buildtype=custom',
    'optimization=2',
    'debug=false',
    'warning_level=2',
    # Most of a file's time goes on templates that its neighbours use too, so several are compiled as one.
    'unity=on',
    'unity_size=18',
  ],
)

compiler = meson.get_compiler('cpp')
add_project_arguments(
  # Designated initializers leave fields at their defaults on purpose.
  '-Wno-missing-field-initializers',
  '-DMSGPACK_NO_BOOST',
  # Small enough for malloc's quickest path; a zone is made for every message.
  '-DMSGPACK_ZONE_CHUNK_SIZE=1000',
  language: 'cpp',
)
root = include_directories('.')
embed = find_program('scripts/embed.py')
json = dependency('nlohmann_json')
httplib = dependency('cpp-httplib', 'httplib', include_type: 'system')

# conda-forge lacks some small libraries. Where a header is missing, Meson fetches the source that subprojects/ names.
small_libraries = {}
foreach name, header : {'libcsv': 'csv.h', 'protozero': 'protozero/pbf_reader.hpp', 'random123': 'Random123/threefry.h'}
  if not compiler.has_header(header)
    small_libraries += {name: subproject(name).get_variable('dep')}
  endif
endforeach
csv = 'libcsv' in small_libraries ? small_libraries['libcsv'] : compiler.find_library('csv')
protozero = small_libraries.get('protozero', [])
random123 = small_libraries.get('random123', [])

programs_folder = get_option('libexecdir') / 'raylite'

subdir('base')
subdir('scheduler')
subdir('actors')
subdir('collectives')
subdir('models')
subdir('trainer')
library_dep = declare_dependency(dependencies: [worker_group_dep, data_dep, models_dep])
subdir('examples')
subdir('bench')

subdir('cli')

installed = {'install': true, 'install_dir': programs_folder}
node = executable(
  'raylite-node',
  'cli/node_main.cpp',
  'cli/demo_actors.cpp',
  dependencies: [node_dep, actors_dep],
  kwargs: installed,
)
raylite = executable('raylite', cli_sources, cpp_args: cli_arguments, dependencies: cli_dependencies, kwargs: installed)
subdir('packaging')

programs = [raylite, node]

# The CUDA parts of base/, collectives/ and models/ make one module, which is loaded only where a GPU is used.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
cuda = dependency('', required: false)
if nvcc.found()
  # Meson takes any module's name on trust, so the headers decide.
  toolkit = dependency('cuda', version: '>=12', include_type: 'system', required: get_option('cuda'))
  has_all = toolkit.found()
  foreach header : ['cudnn.h', 'nccl.h']
    has_all = has_all and compiler.has_header(header, dependencies: toolkit, required: get_option('cuda'))
  endforeach
  if has_all
    cuda = dependency('cuda', modules: ['cudart', 'cudnn', 'cublasLt', 'nccl'], include_type: 'system')
  endif
endif

if cuda.found()
  gpu_host_code = static_library('gpu_host_code', cuda_device_sources, nccl_sources, cuda_backend_sources, dependencies: [base_dep, random123, cuda])
  # Meson's own CUDA support does not follow headers.
  gpu_kernels = custom_target(
    input: 'models/cuda/launch.cu',
    output: 'gpu_kernels.o',
    depfile: 'gpu_kernels.d',
    command: [
      nvcc,
      ['-std=c++20', '-O3', '--expt-relaxed-constexpr', '-Xcompiler=-fPIC', '-I', meson.project_source_root()],
      get_option('werror') ? ['-Werror', 'all-warnings'] : [],
      # Newer GPUs compile the PTX on first use.
      ['-gencode=arch=compute_80,code=sm_80', '-gencode=arch=compute_90,code=[sm_90,compute_90]'],
      ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    ],
  )
  programs += shared_module(
    'raylite-cuda',
    gpu_kernels,
    name_prefix: '',
    link_whole: gpu_host_code,
    link_args: '-Wl,--no-undefined',
    build_rpath: import('fs').parent(nvcc.full_path()) / '../lib64',
    install_rpath: import('fs').parent(nvcc.full_path()) / '../lib64',
    dependencies: [models_dep, cuda],
    kwargs: installed,
  )
endif

catch = dependency('catch2', include_type: 'system', required: get_option('tests'))
if catch.found()
  subdir('tests')
endif
