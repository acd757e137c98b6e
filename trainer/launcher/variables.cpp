#include "trainer/launcher/variables.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/wire/address.hpp"

namespace raylite::launcher {

std::map<std::string, std::string> variables_for(const std::vector<Seat>& seats, size_t rank) {
  const Seat& own = seats.at(rank);
  std::vector<std::string> nodes, workers;
  std::vector<const Seat*> local;
  for (const Seat& seat : seats) {
    if (std::ranges::count(nodes, seat.node) == 0) nodes.push_back(seat.node);
    if (seat.node == own.node) local.push_back(&seat);
    workers.push_back(seat.tensorflow_address);
  }
  // As under torchrun, a rank sees all of the job's GPUs on its node, and LOCAL_RANK is the index of its own first.
  std::vector<std::string> gpus;
  for (size_t nth = 0; nth < own.gpus.size(); ++nth) {
    for (const Seat* seat : local) gpus.push_back(seat->gpus.at(nth));
  }
  const std::string& master = seats[0].torch_address;
  const nlohmann::json tensorflow{{"cluster", {{"worker", workers}}}, {"task", {{"type", "worker"}, {"index", rank}}}};
  using std::to_string;
  return {{"RANK", to_string(rank)},
          {"WORLD_SIZE", to_string(seats.size())},
          {"LOCAL_RANK", to_string(std::ranges::find(local, &own) - local.begin())},
          {"LOCAL_WORLD_SIZE", to_string(local.size())},
          {"GROUP_RANK", to_string(std::ranges::find(nodes, own.node) - nodes.begin())},
          {"GROUP_WORLD_SIZE", to_string(nodes.size())},
          {"ROLE_NAME", "default"},
          {"ROLE_RANK", to_string(rank)},
          {"ROLE_WORLD_SIZE", to_string(seats.size())},
          {"MASTER_ADDR", wire::host_of(master)},
          {"MASTER_PORT", master.substr(master.rfind(':') + 1)},
          {"TF_CONFIG", tensorflow.dump()},
          {"CUDA_VISIBLE_DEVICES", join(gpus, ",")}};
}

}  // namespace raylite::launcher
