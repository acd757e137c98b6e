#include "base/error.hpp"
#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "trainer/trained_model.hpp"

namespace raylite::cli {

int predict(const Common& common, const std::string& run, const std::vector<std::string>& paths) {
  const trainer::TrainedModel trained(run);
  trained.predict(paths, [&](const trainer::TrainedModel::Prediction& prediction) {
    const auto& [file, line, label, confidence, outputs] = prediction;
    const std::string name = trained.name_of_class(label);
    if (!common.json)
      return print_line(
          fmt::format("{}{}\t{}\t{:.4f}", file.string(), line == 0 ? "" : fmt::format("\t{}", line), name, confidence));
    Json fields{{"file", file}, {"class", name}, {"label", label}, {"confidence", confidence}, {"outputs", outputs}};
    if (line != 0) fields["line"] = line;
    print_json(fields);
  });
  return 0;
}

int export_model(const Common& common, const std::string& run, const std::string& file) {
  if (!file.ends_with(".keras")) throw UsageError("Keras loads only files whose names end in .keras, unlike {}", file);
  if (fs::exists(file)) throw UsageError("{} already exists; delete it, or choose another name", file);
  trainer::TrainedModel(run).export_to(file);
  common.json ? print_json({{"path", fs::absolute(file)}})
              : print_line(fmt::format("Wrote {}. Give it samples as its training data holds them.", file));
  return 0;
}

}  // namespace raylite::cli
