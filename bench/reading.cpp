// Samples a second through the loader alone, with no cache: reading images|tfrecord PATH HEIGHT WIDTH THREADS

#include "base/clock.hpp"
#include "base/log.hpp"
#include "trainer/data/image_folder.hpp"
#include "trainer/data/loader.hpp"
#include "trainer/data/order.hpp"
#include "trainer/data/tfrecord.hpp"

using namespace raylite;

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const fs::path scratch = make_temporary_folder();
  wire::Network network{wire::ClusterKey(wire::ClusterKey::new_token())};
  const store::Store store(network, scratch);
  const bool are_files = words.at(0) == "images";
  const fs::path path = words.at(1);
  write_file(scratch / "catalog", (are_files ? data::list_images(path, data::classes_in(path), "here:0")
                                             : data::list_records(path, ".", store, "here:0"))
                                      .encode());
  const data::Catalog catalog(scratch / "catalog");
  const data::ImageFiles files(catalog, store);
  const data::Records records(catalog, store, "image", "label");
  const data::Source& source = are_files ? static_cast<const data::Source&>(files) : records;

  constexpr size_t batch = 32;
  data::Loader loader(source, {.format = {std::stoi(words.at(2)), std::stoi(words.at(3)), 3},
                               .classes = 1000,
                               .threads = std::stoi(words.at(4)),
                               .cache_bytes = 0});
  const data::Order order(source.size(), 0);
  const auto began = Clock::now();
  for (size_t first = 0; first < source.size(); first += batch)
    loader.take({order.at(0, {first, first + batch})}, {order.at(0, {first + batch, first + 2 * batch})});
  print_line(fmt::format(R"({{"samples_per_s": {}}})", static_cast<double>(source.size()) / seconds_since(began)));
  fs::remove_all(scratch);
}
