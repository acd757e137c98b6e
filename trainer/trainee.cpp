#include "trainer/trainee.hpp"

#include "base/hash.hpp"
#include "base/text.hpp"
#include "models/formats/keras.hpp"
#include "models/formats/safetensors.hpp"

namespace raylite::trainer {
namespace {

ReplicaOptions replica_options(const Job& job) {
  return {.batch = std::min(job.train.batch, job.train.global_batch.value()),
          .optimizer = job.optimizer.adam,
          .seed = static_cast<uint64_t>(job.train.seed),
          .pixel_scale = job.data.preprocess == "unit" ? 1.0F / 255 : 1,
          .has_peers = job.train.workers.value().most > 1,
          .exchange_type =
              job.train.compression == "none" ? ElementType::float32 : element_type_named(job.train.compression),
          .arithmetic = {element_type_named(job.train.precision), job.train.tf32}};
}

/// Runs `action`, and puts `name` before the message of its failure.
void blaming(const std::string& name, const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    throw Error("{}: {}", name, error.what());
  }
}

}  // namespace

Trainee::Split::Split(Rank& rank, const SplitFiles& files)
    : images(
          data::read_idx({rank.fetch(files.images), files.images.path}, {rank.fetch(files.labels), files.labels.path})),
      samples(images.shape, images.pixels.as<uint8_t>(), images.labels, rank.device()) {}

Trainee::Trainee(Rank& rank, const Job& job, const Plan& plan)
    : rank_(rank),
      replica_(model_from_keras(plan.inputs.model_json), replica_options(job), rank.device()),
      train_(rank, plan.inputs.train),
      order_(train_size(), job.train.seed, job.data.shuffle),
      schedule_(job, train_size()) {
  const Inputs& inputs = plan.inputs;
  blaming(inputs.train.images.path, [&] { replica_.check(train_.samples); });
  if (inputs.test) {
    test_.emplace(rank, *inputs.test);
    blaming(inputs.test->images.path, [&] { replica_.check(test_->samples); });
  }
  if (plan.checkpoint) {
    std::string bytes;
    try {
      bytes = read_file(rank.fetch(*plan.checkpoint));
    } catch (const Error&) {
      return;  // It has been pruned, so the job is far past it, and this late joiner gets its state from the others.
    }
    blaming(plan.checkpoint->path, [&] { restore(Checkpoint::decode(std::move(bytes)), !plan.only_evaluates); });
  } else if (inputs.weights) {
    blaming(inputs.weights->path, [&] { replica_.load(from_safetensors(read_file(rank.fetch(*inputs.weights)))); });
  }
}

std::string Trainee::fingerprint_data() const {
  const auto& [shape, pixels, labels] = train_.images;
  return fingerprint(fingerprint({pixels.as<char>().data(), pixels.size()}) +
                     fingerprint({reinterpret_cast<const char*>(labels.data()), labels.size() * sizeof(int32_t)}));
}

void Trainee::restore(Checkpoint checkpoint, bool checks_data) {
  if (checks_data && checkpoint.train_samples != train_size()) {
    throw Error("it was trained on {}, but this data has {}", counted(checkpoint.train_samples, "sample"),
                counted(train_size(), "sample"));
  }
  if (checks_data && checkpoint.data_fingerprint != fingerprint_data())
    throw Error("it was trained on data with other images or labels");
  replica_.load_state(checkpoint.tensors, checkpoint.update);
  restored_rate_ = checkpoint.learning_rate;
}

void Trainee::take_step(int64_t step, double learning_rate) {
  const data::Range batch = schedule_.positions_of(step);
  const data::Range share = batch.share(rank_.index(), rank_.size());
  const auto indices = order_.at(schedule_.epoch_of(step), share);
  const uint64_t position = schedule_.samples_before(step) + (share.first - batch.first);
  collectives::Group& group = rank_.collectives();
  std::vector<collectives::Group::Pending<void>> reducing;
  replica_.compute_gradients(train_.samples, {indices, batch.size(), position}, [&](Elements bucket) {
    if (bucket.device->is_host()) return group.allreduce(bucket);  // No core is free to do it in the background.
    reducing.push_back(group.start([&group, bucket] { group.allreduce(bucket); }));
  });
  for (auto& bucket : reducing) bucket.get();
  replica_.apply(static_cast<float>(learning_rate));
}

Event Trainee::evaluate(int64_t step) {
  Samples& samples = test_.value().samples;
  const auto [first, last] = data::Range{0, samples.size()}.share(rank_.index(), rank_.size());
  const Scores own = replica_.evaluate(samples, first, last);
  std::array sums{own.loss, own.accuracy, static_cast<double>(last - first)};
  rank_.collectives().allreduce(sums);
  const auto [loss, correct, count] = sums;
  if (!std::isfinite(loss))
    throw Error("the test loss was NaN or infinite at step {}; try a lower learning rate", step);
  return Event("eval")
      .set("step", step)
      .set("epoch", schedule_.epoch_of(step - 1) + 1)
      .set("samples", static_cast<int64_t>(count))
      .set("loss", loss / count)
      .set("accuracy", correct / count);
}

}  // namespace raylite::trainer
