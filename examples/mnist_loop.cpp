// MNIST with a loop of one's own on a worker group: mnist_loop FOLDER [WORKERS]

#include <cstdio>

#include "raylite.hpp"

using namespace raylite;

double train(Rank& rank, const std::string& folder) {
  const Model model{{28, 28, 1},
                    {Conv2D{32, 3, Activation::relu}, Conv2D{64, 3, Activation::relu}, MaxPooling2D{2}, Dropout{0.25},
                     Flatten{}, Dense{128, Activation::relu}, Dropout{0.5}, Dense{10, Activation::softmax}}};
  Replica replica(model, {.batch = 128}, rank.device());
  const auto images = data::read_idx(folder + "/train-images-idx3-ubyte.gz");
  Samples samples(images.shape, images.pixels.as<uint8_t>(), images.labels, rank.device());
  const data::Order order(samples.size(), 0);
  rank.collectives().broadcast(replica.weights());

  const size_t batch_size = 128 * rank.size();
  for (size_t first = 0; first + batch_size <= samples.size(); first += batch_size) {
    const data::Range share = data::Range{first, first + batch_size}.share(rank.index(), rank.size());
    replica.compute_gradients(samples, {order.at(0, share), batch_size, share.first});
    rank.collectives().allreduce(replica.gradients());
    replica.apply(0.001F * rank.size());
    if (rank.index() == 0 && first / batch_size % 10 == 0) std::printf("loss %.4f\n", replica.training_scores().loss);
  }
  return replica.training_scores().accuracy;
}

int main(int argc, char** argv) {
  const Runtime runtime(argc, argv);
  if (argc < 2) return std::fputs("usage: mnist_loop FOLDER [WORKERS]\n", stderr), 2;
  WorkerGroup group({.workers = argc > 2 ? std::stoi(argv[2]) : 2});
  std::printf("accuracy on the last batch: %.3f\n", group.run<train>(argv[1])[0]);
}
