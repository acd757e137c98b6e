#include "trainer/server/sharding.hpp"

#include <algorithm>

namespace raylite::trainer {

std::vector<std::vector<Shard>> shard(const graph::ParameterTable& table, size_t servers) {
  constexpr size_t least_cut = 1 << 14;
  std::vector<std::vector<Shard>> shards(servers);
  std::vector<size_t> loads(servers);
  for (uint32_t tables = 0; const graph::Parameter& parameter : table.parameters) {
    if (parameter.role == graph::Role::frozen) continue;
    const size_t size = element_count(parameter.shape);
    const bool is_table = parameter.role == graph::Role::table;
    const size_t width = is_table ? parameter.shape[1] : 1;
    const size_t rows = size / width;
    const size_t parts = std::clamp<size_t>(size / least_cut, 1, std::min(servers, rows));
    for (size_t part = 0; part < parts; ++part) {
      const size_t first = rows * part / parts;
      const auto server = std::ranges::min_element(loads) - loads.begin();
      loads[server] += shards[server]
                           .emplace_back(Shard{&parameter, tables, width, first, rows * (part + 1) / parts - first})
                           .size();
    }
    tables += is_table ? 1 : 0;
  }
  return shards;
}

}  // namespace raylite::trainer
