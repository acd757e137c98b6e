#include "tests/support/tables.hpp"

namespace raylite::test {

ReplicaOptions RandomRows::options(int batch, Optimizer deep) {
  return {.batch = batch,
          .optimizer = deep,
          .preprocess = Preprocess::none(),
          .groups = {{WideDeep::wide_prefix, {.kind = Optimizer::Kind::ftrl, .l1_regularization_strength = 0.01}}},
          .id_slots = {1, 3, 1},
          .most_touching = 64};
}

RandomRows::RandomRows(size_t count, Random& random) {
  for (uint32_t row = 0; row < count; ++row) {
    numbers.insert(numbers.end(), {random.real(-1, 1), random.real(-1, 1)});
    ids.push_back(random.between(0, 4));
    for (int slot = 0, used = random.between(0, 3); slot < 3; ++slot)
      ids.push_back(slot < used ? random.between(0, 5) : -1);
    ids.push_back(random.between(0, 39));
    labels.push_back(random.between(0, 1));
    indices.push_back(row);
  }
}

Samples RandomRows::on(Device& device) const {
  Samples samples({2}, numbers, labels, device, 0);
  samples.ids = ids;
  return samples;
}

std::string clicks_csv(int displays, uint64_t seed) {
  Random random(seed);
  std::vector<std::string> rows;
  for (int display = 0; display < displays; ++display) {
    for (int place = 0, size = random.between(2, 20); place < size; ++place) {
      const int ad = place == 0 ? random.between(0, 14) : random.between(5, 39);
      rows.push_back(fmt::format("{},ad{},{},{},{}\n", display, ad,
                                 random.chance(0.1) ? "" : fmt::format("{:.4f}", random.real(1, place == 0 ? 6 : 9)),
                                 random.pick({"", "a", "a|b", "c|b|d"}), place == 0 ? "yes" : "no"));
      std::swap(rows.back(), rows[random.between(0, static_cast<int>(rows.size()) - 1)]);
    }
  }
  std::string text = "display,ad,price,tags,clicked\n";
  for (const std::string& row : rows) text += row;
  return text;
}

Words clicks_job(const Sandbox& box) {
  box.write("train.csv", clicks_csv(200, 1));
  box.write("test.csv", clicks_csv(50, 2));
  return {"submit", "--json", box.write("clicks.toml", R"(model = { source = "wide-deep", hidden = [16], dropout = 0.1 }
data = { format = "csv", train = "train.csv", test = "test.csv", label_key = "clicked", group_key = "display" }
train = { epochs = 3, batch = 16, global_batch = 60, threads = 1 }
optimizer.wide = { name = "ftrl", learning_rate = 0.1 }
optimizer.deep = { name = "rmsprop", learning_rate = 0.003, schedule = { warmup_epochs = 1 } }

[features]
numeric = ["price"]
categorical = { ad = { dim = 4 }, tags = { separator = "|", hash = 20000, dim = 2 } }
bucketized = ["price"]
crossed = [{ keys = ["ad", "price"], hash = 500 }])")};
}

}  // namespace raylite::test
