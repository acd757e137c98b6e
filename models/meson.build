compiler.has_header('Random123/threefry.h', required: true)
highway = dependency('libhwy', include_type: 'system')

cpu_kernels = static_library(
  'cpu_kernels',
  'cpu/backend.cpp',
  'cpu/batch_norm.cpp',
  'cpu/convolution.cpp',
  'cpu/dense.cpp',
  'cpu/embedding.cpp',
  'cpu/patches.cpp',
  'cpu/pointwise.cpp',
  'cpu/pooled_gradient.cpp',
  'cpu/pooling.cpp',
  'cpu/simd_batch_norm.cpp',
  'cpu/simd_elementwise.cpp',
  'cpu/simd_products.cpp',
  'cpu/simd_update.cpp',
  'cpu/simd_winograd.cpp',
  'cpu/threads.cpp',
  'cpu/update.cpp',
  'cpu/winograd.cpp',
  cpp_args: [
    '-fno-math-errno',
    '-fno-trapping-math',
    # Replicas on different CPUs must make the same update from the same gradients.
    '-ffp-contract=off',
    # A baseline, AVX2 and AVX-512 on x86, and NEON on Arm.
    '-DHWY_DISABLED_TARGETS=((HWY_AVX3-1)|HWY_SSE4|HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)',
  ],
  override_options: ['optimization=3'],
  dependencies: [base_dep, highway, dependency('openmp'), compiler.find_library('dnnl')],
)

models = static_library(
  'models',
  'builder.cpp',
  'differentiate.cpp',
  'formats/hdf5.cpp',
  'formats/keras_export.cpp',
  'formats/keras_import.cpp',
  'formats/keras_layer.cpp',
  'formats/keras_variables.cpp',
  'formats/model_files.cpp',
  'formats/safetensors.cpp',
  'formats/zip.cpp',
  'graph.cpp',
  'initializer.cpp',
  'lay.cpp',
  'layers.cpp',
  'model.cpp',
  'parameters.cpp',
  'plan.cpp',
  'replica.cpp',
  'replica_state.cpp',
  'resnet.cpp',
  'rewrites.cpp',
  'samples.cpp',
  'shape.cpp',
  'touched_rows.cpp',
  'update.cpp',
  'wide_deep.cpp',
  link_with: cpu_kernels,
  dependencies: [base_dep, json, dependency('hdf5', language: 'cpp', include_type: 'system'), dependency('libzip')],
)
models_dep = declare_dependency(link_with: [models, cpu_kernels], dependencies: base_dep)

cuda_backend_sources = files(
  'cuda/backend.cpp',
  'cuda/batch_norm.cpp',
  'cuda/context.cpp',
  'cuda/convolution.cpp',
  'cuda/dense.cpp',
  'cuda/descriptors.cpp',
  'cuda/elementwise.cpp',
  'cuda/embedding.cpp',
  'cuda/pooling.cpp',
  'cuda/update.cpp',
)
