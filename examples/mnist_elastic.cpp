// MNIST on a group that shrinks and grows: mnist_elastic FOLDER [MOST_WORKERS]. Kill a worker, and it goes on.

#include <cstdio>

#include "raylite.hpp"

using namespace raylite;

double train(Rank& rank, const std::string& folder) {
  const Model model{{28, 28, 1},
                    {Conv2D{32, 3, Activation::relu}, MaxPooling2D{2}, Flatten{}, Dense{10, Activation::softmax}}};
  Replica replica(model, {.batch = 128}, rank.device());
  const auto images = data::read_idx(folder + "/train-images-idx3-ubyte.gz");
  Samples samples(images.shape, images.pixels.as<uint8_t>(), images.labels, rank.device());
  const data::Order order(samples.size(), 0);

  constexpr size_t global_batch = 256;  // It stays the same, however many workers share it.
  const size_t steps_per_epoch = samples.size() / global_batch;
  size_t step = 0;
  State state{replica.state_buffers()};
  state.saved.push_back(State::value(step));

  const auto loop = [&] {
    while (step < 3 * steps_per_epoch) {
      const size_t first = step % steps_per_epoch * global_batch;
      const data::Range share = data::Range{first, first + global_batch}.share(rank.index(), rank.size());
      replica.compute_gradients(samples, {order.at(step / steps_per_epoch, share), global_batch});
      rank.collectives().allreduce(replica.gradients());
      replica.apply(0.003F);
      ++step;
      rank.commit();
    }
  };
  rank.elastic(state, loop, [&](const Resize& resize) {
    if (rank.index() == 0) std::printf("%d workers from step %zu: %s\n", resize.workers, step, resize.reason.c_str());
  });
  return replica.evaluate(samples, order.at(0, {0, 1000})).accuracy / 1000;
}

int main(int argc, char** argv) {
  const Runtime runtime(argc, argv);
  if (argc < 2) return std::fputs("usage: mnist_elastic FOLDER [MOST_WORKERS]\n", stderr), 2;
  WorkerGroup group({.workers = argc > 2 ? std::stoi(argv[2]) : 2, .min_workers = 1});
  std::printf("accuracy on 1,000 training digits: %.3f\n", group.run<train>(argv[1])[0]);
}
