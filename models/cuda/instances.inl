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
  RAYLITE_KERNEL(Embed<Real>);                 \
  RAYLITE_KERNEL(EmbedGradient<Real>);         \
  RAYLITE_KERNEL(Drop<Real>);                  \
  RAYLITE_KERNEL(Score<Real>);                 \
  RAYLITE_KERNEL(Paste<Real>);                 \
  RAYLITE_KERNEL(ApplyCurve<Real>);            \
  RAYLITE_KERNEL(Combine<Real>);               \
  RAYLITE_KERNEL(AveragePool<Real>);           \
  RAYLITE_KERNEL(SumPixels<Real>);             \
  RAYLITE_KERNEL(SumChannels<Real>);           \
  RAYLITE_KERNEL(Normalize<Real, 1>);          \
  RAYLITE_KERNEL(Normalize<Real, wide>);       \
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
RAYLITE_KERNEL(SumPenalties);
RAYLITE_KERNEL(AddPenaltySlope);
RAYLITE_KERNEL(ClipNorm);
RAYLITE_KERNEL(FindPace);
RAYLITE_KERNEL(Optimize);
RAYLITE_KERNEL(OptimizeRows);
RAYLITE_KERNEL(ClearRows);
RAYLITE_KERNEL(FindNonFiniteRows);
RAYLITE_KERNEL(PlaceRows);
RAYLITE_KERNEL(MoveAverage);
RAYLITE_KERNEL(maths::Calibration);
RAYLITE_KERNEL(maths::GradientCalibration);
