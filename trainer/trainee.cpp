#include "trainer/trainee.hpp"

#include <numeric>
#include <thread>

#include "base/text.hpp"
#include "models/formats/safetensors.hpp"
#include "models/wide_deep.hpp"
#include "trainer/model_source.hpp"
#include "trainer/ranking.hpp"

namespace raylite::trainer {
namespace {

ReplicaOptions replica_options(const Job& job, const Plan& plan, Trace& trace) {
  const auto recipes = Job::recipes_of(job);
  std::vector<OptimizerGroup> groups;
  if (recipes.size() > 1) groups.push_back({WideDeep::wide_prefix, recipes[1]->rule});
  return {.batch = std::min(job.train.batch, job.train.global_batch.value()),
          .optimizer = recipes[0]->rule,
          .seed = static_cast<uint64_t>(job.train.seed),
          .preprocess = preprocess_of(job.data.preprocess.value()),
          .loss = job.model.loss,
          .has_peers = job.train.workers.value().most > 1 && job.train.strategy == Strategy::allreduce,
          .exchange_type =
              job.train.compression == "none" ? ElementType::float32 : element_type_named(job.train.compression),
          .arithmetic = {element_type_named(job.train.precision), job.train.tf32},
          .groups = groups,
          .id_slots = plan.inputs.rows.id_slots,
          .most_touching = job.train.global_batch.value(),
          .trace = plan.traces ? &trace : nullptr,
          .will_be_loaded = plan.first_step > 0};
}

/// A GPU's worker that holds no cores takes up to this many for decoding.
constexpr int most_unheld_threads = 8;

}  // namespace

Trainee::Trainee(Rank& rank, const Job& job, const Plan& plan, Timekeeper& time)
    : rank_(rank),
      job_(job),
      time_(time),
      replica_(model_from_keras(plan.inputs.model_json), replica_options(job, plan, time.trace()), rank.device()),
      train_(open(plan.inputs.train, plan.inputs, job.data.augment)),
      validation_(open_validation(plan.inputs)),
      order_(train_size(), job.train.seed, job.data.shuffle),
      schedule_(job, train_size()),
      best_weights_(job.train.keep_best ? replica_.weights().count : 0) {
  const Inputs& inputs = plan.inputs;
  if (inputs.test) test_ = open(*inputs.test, inputs);
  if (plan.checkpoint) {
    std::shared_ptr<const Buffer> file;
    try {
      file = std::make_shared<Buffer>(Buffer::view_of(rank.fetch(*plan.checkpoint)));
    } catch (const Error&) {
      return;  // It has been pruned, so the job is far past it, and this late joiner gets its state from the others.
    }
    blaming(plan.checkpoint->path, [&] { restore(Checkpoint::decode(file->text(), file), plan.only_evaluates); });
  } else if (inputs.weights) {
    blaming(inputs.weights->path,
            [&] { replica_.load(from_safetensors(read_file(rank.fetch(*inputs.weights))), inputs.fresh_layer); });
  }
}

Split Trainee::open(const store::Blob& catalog, const Inputs& inputs, const data::Augment& augment) const {
  if (job_.is_tabular()) return Split(feed_of_rows(rank_.fetch(catalog), inputs.rows, rank_.device()));
  const data::Loader::Options options{
      image_format(job_, replica_.input_shape(), job_.data.is_float ? ElementType::float32 : ElementType::uint8),
      replica_.outputs().classes(), augment, static_cast<uint64_t>(job_.train.seed),
      job_.train.threads.value_or(std::min<int>(most_unheld_threads, std::thread::hardware_concurrency()))};
  return Split(feed_of_images(job_, catalog, replica_, options, rank_.device()));
}

std::optional<Split> Trainee::open_validation(const Inputs& inputs) {
  if (inputs.validation) return open(*inputs.validation, inputs);
  if (job_.data.validation) return train_.hold_out(job_.data.validation->fraction, !job_.data.group_key.empty());
  return std::nullopt;
}

void Trainee::check_same_data(const Checkpoint& checkpoint) const {
  if (checkpoint.train_samples != train_size()) {
    throw Error("it was trained on {}, but this data has {}", counted(checkpoint.train_samples, "sample"),
                counted(train_size(), "sample"));
  }
  if (checkpoint.data_fingerprint != fingerprint_data())
    throw Error("it was trained on data with other {} or labels", job_.is_tabular() ? "rows" : "images");
}

void Trainee::restore(Checkpoint checkpoint, bool only_evaluates) {
  const bool holds_out = job_.data.validation && job_.data.validation->path.empty();
  if (!only_evaluates || holds_out) check_same_data(checkpoint);
  if (only_evaluates) {
    replica_.load(checkpoint.take_weights());
    return replica_.set_update_state(checkpoint.update);
  }
  if (const auto best = take_prefixed(checkpoint.tensors, Checkpoint::best_prefix); !best.empty()) {
    replica_.load(best);
    keep_as_best();
  }
  replica_.load_state(std::exchange(checkpoint.tensors, {}));
  replica_.set_update_state(checkpoint.update);
  restored_ = std::move(checkpoint);
}

data::Request Trainee::request_for(int64_t step, data::Range positions) const {
  return {train_.samples_at(order_.at(schedule_.epoch_of(step), positions)),
          schedule_.samples_before(step) + (positions.first - schedule_.positions_of(step).first)};
}

void Trainee::take_step(Exchange& exchange, int64_t step, const std::vector<float>& learning_rates) {
  const data::Range share = share_of(step);
  const data::Range taken = exchange.needs_whole_step() ? schedule_.positions_of(step) : share;
  const data::Request request = request_for(step, taken);
  const bool looks_ahead = train_.feed().reads_ahead() && step + 1 < schedule_.total_steps();
  const auto [samples, indices] = time_.during(Activity::input, "wait for input", [&] {
    return train_.feed().take(request, looks_ahead ? request_for(step + 1, share_of(step + 1)) : data::Request());
  });
  const size_t before = share.first - taken.first;
  exchange.take_step(
      samples,
      {indices.subspan(before, share.size()), schedule_.positions_of(step).size(), request.position.value() + before},
      learning_rates);
}

Scores Trainee::score_share(const Split& split, data::Range share, std::vector<float>* logits) {
  constexpr size_t passes_at_once = 64;
  const size_t chunk = job_.train.batch * (split.feed().reads_ahead() ? 1 : passes_at_once);
  const auto request_from = [&](size_t first) {
    std::vector<uint32_t> places(std::min(chunk, share.last - std::min(first, share.last)));
    std::iota(places.begin(), places.end(), first);
    return data::Request{split.samples_at(std::move(places))};
  };
  Scores sums;
  for (size_t first = share.first; first < share.last; first += chunk) {
    const data::Request request = request_from(first);
    const auto [samples, indices] = split.feed().take(request, request_from(first + chunk));
    const Scores more = replica_.evaluate(samples, indices, logits);
    sums = {sums.loss + more.loss, sums.accuracy + more.accuracy};
  }
  return sums;
}

/// Every rank has the whole table, so only the logits need gathering.
void Trainee::add_rankings(const Split& split, std::vector<float> own_logits, Event& event) {
  const data::Table& table = *split.feed().table();
  std::vector<Ranked> all;
  for (const float logit : rank_.collectives().allgather(own_logits).to_vector<float>()) {
    const uint32_t row = split.sample_at(all.size());
    all.push_back({logit, table.label(row) == 1, table.group(row)});
  }
  if (const auto area = area_under_curve(all)) event.set("auc", *area);
  if (!job_.data.group_key.empty()) event.set("map_at_12", mean_precision(std::move(all), 12));
}

Event Trainee::evaluate(const Split& split, int64_t step, bool uses_best) {
  const data::Range share = data::Range{0, split.size()}.share(rank_.index(), rank_.size());
  if (uses_best) swap_with_best();  // No collective comes before they are back, so a failure cannot leave them swapped.
  std::vector<float> logits;
  const Scores own = score_share(split, share, job_.is_tabular() ? &logits : nullptr);
  if (uses_best) swap_with_best();
  std::array sums{own.loss, own.accuracy, static_cast<double>(share.size())};
  rank_.collectives().allreduce(sums);
  const auto [loss, correct, count] = sums;
  const char* name = test_ && &split == &*test_ ? "test" : "validation";
  if (!std::isfinite(loss))
    throw Error("the {} loss was NaN or infinite at step {}; try a lower learning rate", name, step);
  Event event = Event("eval")
                    .set("step", step)
                    .set("epoch", schedule_.epoch_of(step - 1) + 1)
                    .set("split", name)
                    .set("samples", static_cast<int64_t>(count))
                    .set("loss", loss / count)
                    .set("accuracy", correct / count);
  if (job_.is_tabular()) add_rankings(split, std::move(logits), event);
  return event;
}

void Trainee::keep_as_best() {
  if (!best_weights_.empty())
    rank_.device().download(best_weights_.data(), replica_.weights().data, replica_.weights().bytes());
}

void Trainee::swap_with_best() {
  const std::vector best = best_weights_;
  keep_as_best();
  rank_.device().upload(replica_.weights().data, best.data(), replica_.weights().bytes());
}

}  // namespace raylite::trainer
