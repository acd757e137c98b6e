// Open MPI's figures for what bench/allreduce.cpp measures: allreduce_mpi BYTES...

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int compare(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double microseconds(long bytes) {
  const long most_calls = (4 << 20) / bytes;
  const long calls = most_calls < 1 ? 1 : most_calls > 200 ? 200 : most_calls;
  const int count = bytes >= (16 << 20) ? 5 : 15;
  double batches[15];
  float* data = calloc(bytes, 1);
  MPI_Allreduce(MPI_IN_PLACE, data, bytes / 4, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  for (int batch = 0; batch < count; ++batch) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (long call = 0; call < calls; ++call)
      MPI_Allreduce(MPI_IN_PLACE, data, bytes / 4, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    batches[batch] = 1e6 * (MPI_Wtime() - start) / calls;
  }
  free(data);
  MPI_Allreduce(MPI_IN_PLACE, batches, count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  qsort(batches, count, sizeof *batches, compare);
  return batches[count / 2];
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int index = 1; index < argc; ++index) {
    const double time = microseconds(atol(argv[index]));
    if (rank == 0) printf("%s\"%s\": %f%s", index == 1 ? "{" : "", argv[index], time, index == argc - 1 ? "}\n" : ", ");
  }
  return MPI_Finalize();
}
