#include "trainer/reports/tensorboard.hpp"

#include <fcntl.h>

#include <numeric>
#include <protozero/pbf_builder.hpp>

#include "base/clock.hpp"
#include "trainer/data/tfrecord.hpp"

namespace raylite::trainer {
namespace {

using protozero::pbf_builder;
using protozero::pbf_tag_type;

// The fields of TensorBoard's messages. protozero needs them of its own type.
// NOLINTBEGIN(performance-enum-size)
enum class InEvent : pbf_tag_type { wall_time = 1, step = 2, file_version = 3, summary = 5, session_log = 7 };
enum class InSessionLog : pbf_tag_type { status = 1 };
enum class InSummary : pbf_tag_type { value = 1 };
enum class InValue : pbf_tag_type { tag = 1, simple_value = 2, histogram = 5 };
enum class InHistogram : pbf_tag_type { min = 1, max, num, sum, sum_squares, bucket_limit, bucket };
// NOLINTEND(performance-enum-size)

constexpr int session_starts = 1;
constexpr size_t buckets = 30;
/// Of a larger tensor, about this many are sampled.
constexpr size_t most_values = 1 << 16;

std::string record_of(double time, int64_t step, InEvent field, const std::string& content) {
  std::string bytes;
  pbf_builder<InEvent> event(bytes);
  event.add_double(InEvent::wall_time, time);
  event.add_int64(InEvent::step, step);
  event.add_bytes(field, content);
  return data::frame_record(bytes);
}

std::string scalars_of(const Event& event, const std::string& group) {
  std::string bytes;
  pbf_builder<InSummary> summary(bytes);
  for (const char* name : {"loss", "accuracy", "auc", "map_at_12", "learning_rate", "wide_learning_rate", "loss_scale",
                           "samples_per_s", "workers"}) {
    if (!event.has(name)) continue;
    pbf_builder<InValue> value(summary, InSummary::value);
    value.add_string(InValue::tag, group + "/" + name);
    value.add_float(InValue::simple_value, static_cast<float>(event.number(name)));
  }
  return bytes;
}

void write_histogram(std::span<const float> all, pbf_builder<InHistogram>& histogram) {
  std::vector<double> values;
  // An odd stride does not keep to a few columns of the usual widths.
  for (size_t index = 0; index < all.size(); index += all.size() / most_values | 1) values.push_back(all[index]);
  const auto [least, most] = std::ranges::minmax(values);
  std::vector<double> counts(least < most ? buckets : 1);
  std::vector<double> limits;
  const double width = (most - least) / buckets;
  while (limits.size() < counts.size()) limits.push_back(least + width * static_cast<double>(limits.size() + 1));
  for (const double value : values)
    ++counts[value < most ? std::min(buckets - 1, static_cast<size_t>((value - least) / width)) : counts.size() - 1];
  histogram.add_double(InHistogram::min, least);
  histogram.add_double(InHistogram::max, most);
  histogram.add_double(InHistogram::num, static_cast<double>(values.size()));
  histogram.add_double(InHistogram::sum, std::accumulate(values.begin(), values.end(), 0.0));
  histogram.add_double(InHistogram::sum_squares, std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  histogram.add_packed_double(InHistogram::bucket_limit, limits.begin(), limits.end());
  histogram.add_packed_double(InHistogram::bucket, counts.begin(), counts.end());
}

}  // namespace

// TensorBoard reads a folder's files in the order of their names.
EventFile::EventFile(const fs::path& folder)
    : file_(folder / fmt::format("events.out.tfevents.{:.6f}.raylite", unix_seconds()), O_WRONLY | O_CREAT | O_APPEND) {
  file_.write(record_of(unix_seconds(), 0, InEvent::file_version, "brain.Event:2"));
}

void EventFile::go_on_from(int64_t step) {
  std::string log;
  pbf_builder<InSessionLog>(log).add_enum(InSessionLog::status, session_starts);
  file_.write(record_of(unix_seconds(), step + 1, InEvent::session_log, log));
}

void EventFile::add(const Event& event) {
  std::string summary;
  if (event.kind() == "step") summary = scalars_of(event, "train");
  if (event.kind() == "eval") summary = scalars_of(event, event.text("split"));
  if (!summary.empty()) file_.write(record_of(event.number("time"), event.whole("step"), InEvent::summary, summary));
}

void EventFile::add_histograms(const Checkpoint& checkpoint) {
  std::string bytes;
  pbf_builder<InSummary> summary(bytes);
  for (const auto& [name, shape, values] : checkpoint.tensors) {
    if (values.empty() || name.starts_with(Checkpoint::optimizer_prefix) || name.starts_with(Checkpoint::best_prefix))
      continue;
    pbf_builder<InValue> value(summary, InSummary::value);
    value.add_string(InValue::tag, name);
    pbf_builder<InHistogram> histogram(value, InValue::histogram);
    write_histogram(values, histogram);
  }
  file_.write(record_of(unix_seconds(), checkpoint.update.steps, InEvent::summary, bytes));
}

}  // namespace raylite::trainer
