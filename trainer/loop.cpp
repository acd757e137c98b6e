#include "trainer/loop.hpp"

#include <thread>

#include "base/hash.hpp"
#include "models/formats/keras.hpp"
#include "models/formats/safetensors.hpp"
#include "models/replica.hpp"
#include "trainer/checkpoint.hpp"
#include "trainer/data/idx.hpp"
#include "trainer/inspect.hpp"
#include "trainer/schedule.hpp"

namespace raylite::trainer {
namespace {

struct Split {
  Split(Rank& rank, const SplitFiles& files)
      : images(data::read_idx({rank.fetch(files.images), files.images.path},
                              {rank.fetch(files.labels), files.labels.path})),
        samples(images.shape, images.pixels.as<uint8_t>(), images.labels, rank.device()) {}

  data::LabelledImages images;
  Samples samples;
};

ReplicaOptions replica_options(const Job& job, int workers) {
  return {.batch = std::min(job.train.batch, job.train.global_batch.value()),
          .optimizer = job.optimizer.adam,
          .seed = static_cast<uint64_t>(job.train.seed),
          .pixel_scale = job.data.preprocess == "unit" ? 1.0F / 255 : 1,
          .has_peers = workers > 1,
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

class Loop {
 public:
  Loop(Rank& rank, const Job& job, const Inputs& inputs)
      : rank_(rank),
        job_(job),
        replica_(model_from_keras(inputs.model_json), replica_options(job, rank.size()), rank.device()),
        train_(rank, inputs.train),
        order_(train_.samples.size(), job.train.seed, job.data.shuffle),
        schedule_(job, train_.samples.size()) {
    blaming(inputs.train.images.path, [&] { replica_.check(train_.samples); });
    if (inputs.test) {
      test_.emplace(rank, *inputs.test);
      blaming(inputs.test->images.path, [&] { replica_.check(test_->samples); });
    }
    if (inputs.weights && rank.index() == 0) {
      blaming(inputs.weights->path, [&] { replica_.load(from_safetensors(read_file(rank.fetch(*inputs.weights)))); });
    }
    rank.collectives().broadcast(replica_.weights());
  }

  RankResult run() {
    const int64_t total_steps = schedule_.total_steps();
    const int64_t eval_every = job_.train.eval_every.value_or(schedule_.steps_per_epoch());
    report(Event("start")
               .set("train_samples", train_.samples.size())
               .set("parameters", replica_.parameter_count())
               .set("total_steps", total_steps));
    lap_start_ = Clock::now();
    while (steps_ < total_steps && !stops_) {
      take_step();
      const auto commands = rank_.commit();
      const bool evaluates = test_ && (steps_ % eval_every == 0 || steps_ == total_steps);
      const bool logs = steps_ == 1 || steps_ % job_.train.log_every == 0;
      if (logs || evaluates || !commands.empty() || steps_ == total_steps) end_lap(logs);
      if (evaluates) report(evaluate(test_->samples));
      obey(commands);
      while (is_paused_ && !stops_) {
        std::this_thread::sleep_for(20ms);
        obey(rank_.commit());
      }
      if (evaluates || !commands.empty()) lap_start_ = Clock::now();
    }
    const std::string weights = to_safetensors(replica_.tensors(replica_.weights()));
    return {steps_,
            schedule_.samples_before(steps_),
            training_seconds_,
            steps_ == total_steps,
            fingerprint(weights),
            rank_.index() == 0 ? weights : ""};
  }

 private:
  void report(const Event& event) {
    if (rank_.index() == 0) rank_.report(event);
  }

  void take_step() {
    const data::Range batch = schedule_.positions_of(steps_);
    const data::Range share = batch.share(rank_.index(), rank_.size());
    const auto indices = order_.at(schedule_.epoch_of(steps_), share);
    const uint64_t position = schedule_.samples_before(steps_) + (share.first - batch.first);
    collectives::Group& group = rank_.collectives();
    std::vector<std::future<void>> reducing;
    replica_.compute_gradients(train_.samples, {indices, batch.size(), position}, [&](Elements bucket) {
      if (bucket.device->is_host()) return group.allreduce(bucket);  // No core is free to do it in the background.
      reducing.push_back(group.start([&group, bucket] { group.allreduce(bucket); }));
    });
    for (auto& bucket : reducing) bucket.get();
    replica_.apply(static_cast<float>(learning_rate(steps_)));
    ++steps_;
  }

  /// The only place where training waits for the device.
  void end_lap(bool logs) {
    const UpdateState state = replica_.update_state();
    if (state.diverged_at != 0) {
      throw Error("the loss or a gradient was NaN or infinite at step {}; try a lower learning rate",
                  state.diverged_at);
    }
    const double seconds = seconds_since(std::exchange(lap_start_, Clock::now()));
    const uint64_t samples = schedule_.samples_before(steps_);
    const uint64_t lap_samples = samples - std::exchange(samples_before_lap_, samples);
    training_seconds_ += seconds;
    if (!logs) return;
    report(describe_step("step").set("samples_per_s", static_cast<double>(lap_samples) / seconds));
  }

  double learning_rate(int64_t step) const { return chosen_rate_.value_or(schedule_.learning_rate(step)); }

  Event describe_step(std::string kind) const {
    const Scores scores = replica_.training_scores();
    Event event(std::move(kind));
    event.set("step", steps_)
        .set("epoch", schedule_.epoch_of(steps_ - 1) + 1)
        .set("samples", schedule_.samples_before(steps_))
        .set("loss", scores.loss)
        .set("accuracy", scores.accuracy)
        .set("learning_rate", learning_rate(steps_ - 1))
        .set("workers", rank_.size());
    if (const UpdateState state = replica_.update_state(); state.scales_loss) {
      event.set("loss_scale", double{state.loss_scale}).set("skipped_steps", state.steps - state.updates);
    }
    return event;
  }

  void obey(const std::vector<std::string>& commands) {
    for (const std::string& text : commands) {
      const Event command = Event::from_json(text).value();
      if (command.kind() == "stop") {
        stops_ = true;
      } else {
        report(carry_out(command).set("request", command.whole("request")));
      }
    }
  }

  Event carry_out(const Event& command) {
    const std::string& kind = command.kind();
    const auto refusal = [](const char* why) { return Event("refusal").set("message", why); };
    if (kind == "status") return describe_step("reply").set("paused", static_cast<int>(is_paused_));
    if (kind == "weights") return inspect(replica_.tensors(replica_.weights()), command.text("name"));
    if (kind == "evaluate") return test_ ? evaluate(test_->samples) : refusal("the job has no test data");
    if (kind == "checkpoint") return take_checkpoint();

    Event change = Event("control").set("step", steps_).set("action", kind);
    if (kind == "pause" || kind == "resume") {
      is_paused_ = kind == "pause";
    } else if (kind == "set_learning_rate" && command.has("value") && command.number("value") >= 0) {
      change.set("learning_rate", chosen_rate_.emplace(command.number("value")));
    } else {
      return refusal("a learning rate must be finite and not negative");
    }
    return change;
  }

  Event take_checkpoint() const {
    Event event = Event("checkpoint").set("step", steps_);
    if (rank_.index() != 0) return event;
    const Checkpoint checkpoint{replica_.state(), replica_.update_state(), chosen_rate_, train_.samples.size()};
    return with_object(event, actors::StoredObject::put(checkpoint.encode()));
  }

  Event evaluate(Samples& samples) {
    const auto [first, last] = data::Range{0, samples.size()}.share(rank_.index(), rank_.size());
    const Scores own = replica_.evaluate(samples, first, last);
    std::array sums{own.loss, own.accuracy, static_cast<double>(last - first)};
    rank_.collectives().allreduce(sums);
    const auto [loss, correct, count] = sums;
    if (!std::isfinite(loss))
      throw Error("the test loss was NaN or infinite at step {}; try a lower learning rate", steps_);
    return Event("eval")
        .set("step", steps_)
        .set("epoch", schedule_.epoch_of(steps_ - 1) + 1)
        .set("samples", static_cast<int64_t>(count))
        .set("loss", loss / count)
        .set("accuracy", correct / count);
  }

  Rank& rank_;
  const Job& job_;
  Replica replica_;
  Split train_;
  std::optional<Split> test_;
  data::Order order_;
  Schedule schedule_;
  int64_t steps_ = 0;
  std::optional<double> chosen_rate_;
  bool is_paused_ = false;
  bool stops_ = false;
  Clock::time_point lap_start_;
  uint64_t samples_before_lap_ = 0;
  double training_seconds_ = 0;
};

}  // namespace

Event with_object(Event event, const actors::StoredObject& object) {
  return event.set("object", to_hex(wire::encode(object)));
}

actors::StoredObject take_object(Event& event) {
  auto object = wire::decode<actors::StoredObject>(from_hex(event.text("object")));
  event.erase("object");
  return object;
}

RankResult train(Rank& rank, const Job& job, const Inputs& inputs) { return Loop(rank, job, inputs).run(); }

}  // namespace raylite::trainer
