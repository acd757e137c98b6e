#include "trainer/trainee.hpp"

#include <numeric>
#include <thread>

#include "base/text.hpp"
#include "models/formats/safetensors.hpp"
#include "trainer/model_source.hpp"

namespace raylite::trainer {
namespace {

ReplicaOptions replica_options(const Job& job) {
  return {.batch = std::min(job.train.batch, job.train.global_batch.value()),
          .optimizer = job.optimizer.rule,
          .seed = static_cast<uint64_t>(job.train.seed),
          .preprocess = preprocess_of(job.data.preprocess.value()),
          .loss = job.model.loss,
          .has_peers = job.train.workers.value().most > 1,
          .exchange_type =
              job.train.compression == "none" ? ElementType::float32 : element_type_named(job.train.compression),
          .arithmetic = {element_type_named(job.train.precision), job.train.tf32}};
}

/// A GPU's worker that holds no cores takes up to this many for decoding.
constexpr int most_unheld_threads = 8;

}  // namespace

Trainee::Trainee(Rank& rank, const Job& job, const Plan& plan)
    : rank_(rank),
      job_(job),
      replica_(model_from_keras(plan.inputs.model_json), replica_options(job), rank.device()),
      train_(open(plan.inputs.train, plan.inputs, job.data.augment)),
      validation_(open_validation(plan.inputs)),
      order_(train_size(), job.train.seed, job.data.shuffle),
      schedule_(job, train_size()),
      best_weights_(job.train.keep_best ? replica_.weights().count : 0) {
  const Inputs& inputs = plan.inputs;
  if (inputs.test) test_ = open(*inputs.test, inputs);
  if (plan.checkpoint) {
    std::string bytes;
    try {
      bytes = read_file(rank.fetch(*plan.checkpoint));
    } catch (const Error&) {
      return;  // It has been pruned, so the job is far past it, and this late joiner gets its state from the others.
    }
    blaming(plan.checkpoint->path, [&] { restore(Checkpoint::decode(std::move(bytes)), plan.only_evaluates); });
  } else if (inputs.weights) {
    blaming(inputs.weights->path,
            [&] { replica_.load(from_safetensors(read_file(rank.fetch(*inputs.weights))), inputs.fresh_layer); });
  }
}

Split Trainee::open(const store::Blob& catalog, const Inputs& inputs, const data::Augment& augment) const {
  const data::Loader::Options options{
      image_format(job_, replica_.input_shape(), inputs.is_data_float ? ElementType::float32 : ElementType::uint8),
      replica_.outputs().classes(), augment, static_cast<uint64_t>(job_.train.seed),
      job_.train.threads.value_or(std::min<int>(most_unheld_threads, std::thread::hardware_concurrency()))};
  return Split(std::make_shared<Feed>(job_, catalog, replica_, options, rank_.device()));
}

std::optional<Split> Trainee::open_validation(const Inputs& inputs) {
  if (inputs.validation) return open(*inputs.validation, inputs);
  if (job_.data.validation) return train_.hold_out(job_.data.validation->fraction);
  return std::nullopt;
}

void Trainee::restore(Checkpoint checkpoint, bool only_evaluates) {
  if (only_evaluates) {
    replica_.load(checkpoint.take_weights());
    return replica_.set_update_state(checkpoint.update);
  }
  if (checkpoint.train_samples != train_size()) {
    throw Error("it was trained on {}, but this data has {}", counted(checkpoint.train_samples, "sample"),
                counted(train_size(), "sample"));
  }
  if (checkpoint.data_fingerprint != fingerprint_data())
    throw Error("it was trained on data with other images or labels");
  if (const auto best = take_prefixed(checkpoint.tensors, Checkpoint::best_prefix); !best.empty()) {
    replica_.load(best);
    keep_as_best();
  }
  replica_.load_state(std::exchange(checkpoint.tensors, {}));
  replica_.set_update_state(checkpoint.update);
  restored_ = std::move(checkpoint);
}

data::Request Trainee::request_for(int64_t step) const {
  const data::Range batch = schedule_.positions_of(step);
  const data::Range share = batch.share(rank_.index(), rank_.size());
  return {train_.samples_at(order_.at(schedule_.epoch_of(step), share)),
          schedule_.samples_before(step) + (share.first - batch.first)};
}

void Trainee::take_step(int64_t step, double learning_rate) {
  const data::Request request = request_for(step);
  const bool looks_ahead = !train_.feed().is_in_place() && step + 1 < schedule_.total_steps();
  const auto [samples, indices] = train_.feed().take(request, looks_ahead ? request_for(step + 1) : data::Request());
  collectives::Group& group = rank_.collectives();
  std::vector<collectives::Group::Pending<void>> reducing;
  replica_.compute_gradients(samples, {indices, schedule_.positions_of(step).size(), request.position.value()},
                             [&](Elements bucket) {
                               if (bucket.device->is_host())
                                 return group.allreduce(bucket);  // No core is free to do it in the background.
                               reducing.push_back(group.start([&group, bucket] { group.allreduce(bucket); }));
                             });
  for (auto& bucket : reducing) bucket.get();
  replica_.apply(static_cast<float>(learning_rate));
}

Scores Trainee::score_share(const Split& split, data::Range share) {
  const size_t chunk = split.feed().is_in_place() ? share.size() : job_.train.batch;
  const auto request_from = [&](size_t first) {
    std::vector<uint32_t> places(std::min(chunk, share.last - std::min(first, share.last)));
    std::iota(places.begin(), places.end(), first);
    return data::Request{split.samples_at(std::move(places))};
  };
  Scores sums;
  for (size_t first = share.first; first < share.last; first += chunk) {
    const data::Request request = request_from(first);
    const auto [samples, indices] = split.feed().take(request, request_from(first + chunk));
    const Scores more = replica_.evaluate(samples, indices);
    sums = {sums.loss + more.loss, sums.accuracy + more.accuracy};
  }
  return sums;
}

Event Trainee::evaluate(const Split& split, int64_t step, bool uses_best) {
  const data::Range share = data::Range{0, split.size()}.share(rank_.index(), rank_.size());
  if (uses_best) swap_with_best();  // No collective comes before they are back, so a failure cannot leave them swapped.
  const Scores own = score_share(split, share);
  if (uses_best) swap_with_best();
  std::array sums{own.loss, own.accuracy, static_cast<double>(share.size())};
  rank_.collectives().allreduce(sums);
  const auto [loss, correct, count] = sums;
  const char* name = test_ && &split == &*test_ ? "test" : "validation";
  if (!std::isfinite(loss))
    throw Error("the {} loss was NaN or infinite at step {}; try a lower learning rate", name, step);
  return Event("eval")
      .set("step", step)
      .set("epoch", schedule_.epoch_of(step - 1) + 1)
      .set("split", name)
      .set("samples", static_cast<int64_t>(count))
      .set("loss", loss / count)
      .set("accuracy", correct / count);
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
