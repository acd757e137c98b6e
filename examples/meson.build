examples = [
  executable('counter', 'counter.cpp', dependencies: actors_dep),
  executable('ring_allreduce', 'ring_allreduce.cpp', dependencies: actors_dep),
  executable('mnist_loop', 'mnist_loop.cpp', dependencies: library_dep),
  executable('mnist_elastic', 'mnist_elastic.cpp', dependencies: library_dep),
]
