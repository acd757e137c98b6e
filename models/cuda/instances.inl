// Instantiates `launch` for every kernel. Included after its definition, inside raylite::cuda.

#define RAYLITE_KERNEL(...) template void launch(cudaStream_t, size_t, const __VA_ARGS__&)

#define RAYLITE_KERNELS_FOR(Real)              \
  RAYLITE_KERNEL(LoadSamples<Real>);           \
  RAYLITE_KERNEL(Activate<Real, 1>);           \
  RAYLITE_KERNEL(Activate<Real, wide>);        \
  RAYLITE_KERNEL(ActivateGradient<Real>);      \
  RAYLITE_KERNEL(MaxPool<Real, 1>);            \
  RAYLITE_KERNEL(MaxPool<Real, wide>);         \
  RAYLITE_KERNEL(MaxPoolGradient<Real, 1>);    \
  RAYLITE_KERNEL(MaxPoolGradient<Real, wide>); \
  RAYLITE_KERNEL(Drop<Real>);                  \
  RAYLITE_KERNEL(Score<Real>);                 \
  RAYLITE_KERNEL(Recanvas<Real>);              \
  RAYLITE_KERNEL(Convert<float, Real>)

RAYLITE_KERNELS_FOR(float);
RAYLITE_KERNELS_FOR(__half);
RAYLITE_KERNELS_FOR(__nv_bfloat16);
RAYLITE_KERNEL(Convert<__half, float>);
RAYLITE_KERNEL(Convert<__nv_bfloat16, float>);
RAYLITE_KERNEL(Fold);
RAYLITE_KERNEL(Drain);
RAYLITE_KERNEL(FindNonFinite);
RAYLITE_KERNEL(BeginUpdate);
RAYLITE_KERNEL(AdamUpdate);
