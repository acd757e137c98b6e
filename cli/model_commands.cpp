#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "trainer/data/image_folder.hpp"
#include "trainer/trained_model.hpp"

namespace raylite::cli {

int predict(const Common& common, const std::string& run, const std::vector<std::string>& paths) {
  std::vector<fs::path> files;
  for (const fs::path path : paths) {
    if (!fs::exists(path)) throw UsageError("there is no file {}", path.string());
    std::vector<fs::path> skipped;
    std::ranges::move(fs::is_directory(path) ? data::images_in(path, skipped) : std::vector{path},
                      std::back_inserter(files));
    data::report_skipped(path, skipped, "JPEG and PNG files");
  }
  if (files.empty()) throw UsageError("there is no JPEG or PNG file in {}", paths.at(0));
  const trainer::TrainedModel trained(run);
  trained.predict(files, [&](const fs::path& file, const trainer::TrainedModel::Prediction& prediction) {
    const std::string name = trained.name_of_class(prediction.label);
    if (!common.json) return print_line(fmt::format("{}\t{}\t{:.4f}", file.string(), name, prediction.confidence));
    print_json({{"file", file},
                {"class", name},
                {"label", prediction.label},
                {"confidence", prediction.confidence},
                {"outputs", prediction.outputs}});
  });
  return 0;
}

int export_model(const Common& common, const std::string& run, const std::string& file) {
  if (!file.ends_with(".keras")) throw UsageError("Keras loads only files whose names end in .keras, unlike {}", file);
  if (fs::exists(file)) throw UsageError("{} already exists; delete it, or choose another name", file);
  trainer::TrainedModel(run).export_to(file);
  common.json ? print_json({{"path", fs::absolute(file)}})
              : print_line(fmt::format("Wrote {}. Give it pixels as they are; it preprocesses them itself.", file));
  return 0;
}

}  // namespace raylite::cli
