#include "trainer/loop.hpp"

#include <thread>

#include "base/hash.hpp"
#include "trainer/checkpointer.hpp"
#include "trainer/inspect.hpp"
#include "trainer/server/client.hpp"
#include "trainer/trainee.hpp"

namespace raylite::trainer {
namespace {

constexpr Millis most_time_between_checkpoints = 10min;
/// The first steps fault memory in and choose algorithms, so the closing throughput leaves them out.
constexpr int64_t most_warm_up_steps = 10;
/// Ranks that may run ahead of each other still meet this often, to hear commands.
constexpr int64_t most_steps_between_meetings = 64;
constexpr std::array test_score_names{"accuracy", "auc", "map_at_12"};

/// All that the ranks must agree on beside the replica. It goes with that to a joiner.
struct Standing {
  int64_t evaluated_step = 0;
  std::array<double, test_score_names.size()> test_scores{-1, -1, -1};
  BestSoFar best;
  bool has_result = false;
  double chosen_rate = -1;  ///< From the REPL, if not negative.
  uint64_t timed_samples = 0;
  double timed_seconds = 0;
  bool is_paused = false;
  bool stops = false;
};

class Loop {
 public:
  Loop(Rank& rank, const Job& job, const Plan& plan)
      : rank_(rank),
        job_(job),
        only_evaluates_(plan.only_evaluates),
        servers_(plan.servers),
        time_(rank),
        trainee_(rank, job, plan, time_),
        checkpointer_([this] { return trainee_.fingerprint_data(); },
                      [&rank](const Event& event) { rank.report(event); }),
        standing_{.evaluated_step = replica_.update_state().steps,
                  .best = trainee_.restored().best,
                  .chosen_rate = trainee_.restored().learning_rate.value_or(-1)},
        first_step_(plan.first_step) {
    if (plan.traces) time_.first_traced_step() = last_warm_up_step();
  }

  RankResult run() {
    State state{.unsaved = replica_.state_buffers(), .steps = [this] { return replica_.update_state().steps; }};
    state.unsaved.push_back(State::value(standing_));
    state.unsaved.push_back(State::value(time_.first_traced_step()));
    if (job_.train.keep_best) state.unsaved.push_back(trainee_.best_weights());
    rank_.elastic(
        state, [this] { work(); },
        [this](const Resize& resize) {
          report(Event("resize")
                     .set("step", replica_.update_state().steps)
                     .set("workers", resize.workers)
                     .set("reason", resize.reason));
        });
    const auto weights = replica_.weights().to_vector<char>();
    std::map<std::string, double> test_scores;
    for (size_t index = 0; index < test_score_names.size(); ++index) {
      if (standing_.test_scores[index] >= 0) test_scores[test_score_names[index]] = standing_.test_scores[index];
    }
    return {steps_,
            schedule_.samples_before(steps_),
            standing_.timed_samples == 0 ? 0 : static_cast<double>(standing_.timed_samples) / standing_.timed_seconds,
            test_scores,
            only_evaluates_ || is_finished(standing_.best),
            !only_evaluates_ && steps_ < schedule_.total_steps(),
            job_.train.keep_best ? standing_.best.step : 0,
            fingerprint({weights.data(), weights.size()})};
  }

 private:
  /// It starts afresh in every generation, and picks up whatever the last one left undone.
  void work() {
    if (replica_.update_state().steps < first_step_)
      throw Error("the checkpoint of step {} could not be read", first_step_);
    const auto exchange = servers_.empty() ? std::make_unique<Allreduce>(rank_, replica_, time_)
                                           : exchange_through(servers_, job_.train.staleness, rank_, replica_, time_);
    exchange_ = exchange.get();
    steps_ = lap_step_ = entry_step_ = replica_.update_state().steps;
    exchange->refresh(Exchange::Depth::weights);
    report(Event("start")
               .set("train_samples", trainee_.train_size())
               .set("parameters", replica_.table().count())
               .set("total_steps", schedule_.total_steps()));
    if (only_evaluates_) return evaluate();
    time_.begin(steps_);
    if (replica_.table().changing_size == 0) throw Error("every layer of the model is frozen");
    if (rank_.size() < job_.train.workers.value().least) standing_.stops = true;  // It has formed only to save.
    if (standing_.best.step == steps_) trainee_.keep_as_best();  // This rank may have missed that evaluation's end.
    if (is_evaluation_due() || (is_finished(standing_.best) && !standing_.has_result)) evaluate();
    for (wait_while_paused(); !is_over(); wait_while_paused()) {
      time_.during(Activity::compute, "step", [&] { trainee_.take_step(*exchange, steps_, learning_rates(steps_)); });
      ++steps_;
      if (exchange->runs_ahead() && !is_meeting_due()) continue;
      end_step(time_.during(Activity::communication, "commit", [&] {
        exchange->settle();
        return rank_.commit();
      }));
      if (!is_over()) time_.meet(steps_);
    }
    exchange->refresh(Exchange::Depth::weights);
    take_checkpoint();
    time_.during(Activity::checkpoints, "wait for the checkpoint", [&] { checkpointer_.hand_over(true); });
    time_.end(steps_);
  }

  bool is_log_due() const { return steps_ == entry_step_ + 1 || steps_ % job_.train.log_every == 0; }
  int64_t last_warm_up_step() const {
    return first_step_ + std::min(most_warm_up_steps, (schedule_.total_steps() - first_step_) / 4);
  }
  bool ends_warm_up() const { return steps_ == last_warm_up_step(); }

  /// The same on all ranks.
  bool is_meeting_due() const {
    return is_log_due() || ends_warm_up() || is_evaluation_due() || is_over() ||
           steps_ % most_steps_between_meetings == 0 ||
           steps_ % job_.train.checkpoint_every.value_or(schedule_.steps_per_epoch()) == 0;
  }

  void end_step(const std::vector<std::string>& commands) {
    const bool logs = is_log_due();
    const bool saves = rank_.index() == 0 && is_checkpoint_due();
    if (logs || ends_warm_up() || saves || is_evaluation_due() || is_over() || !commands.empty()) {
      end_lap(logs);
      if (ends_warm_up() && !is_over()) std::tie(standing_.timed_samples, standing_.timed_seconds) = std::pair(0, 0);
      if (is_evaluation_due()) evaluate();
      if (saves && !is_over()) take_checkpoint();
      obey(commands);
      lap_start_ = Clock::now();
    }
    checkpointer_.hand_over(false);
  }

  void wait_while_paused() {
    if (steps_ == entry_step_) lap_start_ = Clock::now();
    for (; standing_.is_paused && !standing_.stops; lap_start_ = Clock::now()) {
      std::this_thread::sleep_for(20ms);
      checkpointer_.hand_over(false);
      obey(rank_.commit());
    }
  }

  bool is_finished(const BestSoFar& best) const {
    return steps_ >= schedule_.total_steps() || best.evaluations_since >= job_.train.patience.value_or(INT32_MAX);
  }
  bool is_over() const { return standing_.stops || is_finished(standing_.best); }

  bool is_evaluation_due() const {
    const bool is_time =
        steps_ % job_.train.eval_every.value_or(schedule_.steps_per_epoch()) == 0 || steps_ == schedule_.total_steps();
    return (trainee_.test() || trainee_.validation()) && is_time && standing_.evaluated_step < steps_;
  }

  /// A schedule that the job sets is kept. The default one gives way when epochs are shorter than a save.
  bool is_checkpoint_due() {
    if (is_over()) return false;
    if (!job_.train.checkpoint_every) {
      const bool is_time =
          steps_ % schedule_.steps_per_epoch() == 0 || Clock::now() - checkpointed_at_ > most_time_between_checkpoints;
      return is_time && !checkpointer_.is_behind();
    }
    if (steps_ % *job_.train.checkpoint_every != 0) return false;
    for (const auto limit = Clock::now() + 10s; checkpointer_.is_behind() && Clock::now() < limit;)
      std::this_thread::sleep_for(1ms);
    return true;
  }

  void report(const Event& event) {
    if (rank_.index() == 0) rank_.report(event);
  }

  /// The REPL sets only the first group's.
  double learning_rate(int64_t step, size_t group = 0) const {
    return standing_.chosen_rate >= 0 && group == 0 ? standing_.chosen_rate : schedule_.learning_rate(step, group);
  }

  std::vector<float> learning_rates(int64_t step) const {
    std::vector<float> rates;
    while (rates.size() < replica_.optimizers().size())
      rates.push_back(static_cast<float>(learning_rate(step, rates.size())));
    return rates;
  }

  /// The only place where training waits for the device.
  void end_lap(bool logs) {
    const int64_t step =
        time_.during(Activity::compute, "wait for the device", [&] { return replica_.update_state().diverged_at; });
    if (step != 0) {
      checkpointer_.hand_over(true);
      throw Error("the loss or a gradient was NaN or infinite at step {}; try a lower learning rate", step);
    }
    const double seconds = seconds_since(lap_start_);
    const uint64_t samples =
        schedule_.samples_before(steps_) - schedule_.samples_before(std::exchange(lap_step_, steps_));
    standing_.timed_seconds += seconds;
    standing_.timed_samples += samples;
    if (logs) report(describe_step("step").set("samples_per_s", static_cast<double>(samples) / seconds));
  }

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
    if (replica_.optimizers().size() > 1) event.set("wide_learning_rate", learning_rate(steps_ - 1, 1));
    if (const UpdateState state = replica_.update_state(); state.scales_loss) {
      event.set("loss_scale", double{state.loss_scale}).set("skipped_steps", state.steps - state.updates);
    }
    return event;
  }

  /// The standing changes only after the last collective, so a failure on the way cannot count an evaluation twice.
  void evaluate() {
    const auto timed = time_.count(Activity::evaluation, "evaluate");
    exchange_->refresh(Exchange::Depth::weights);
    Standing next = standing_;
    if (const auto& validation = trainee_.validation()) {
      const Event result = trainee_.evaluate(*validation, steps_);
      const Monitor monitor = job_.train.monitor;
      if (!result.has(name_of(monitor)))
        throw Error("the validation data has only one label, and so no {}", name_of(monitor));
      if (steps_ > next.evaluated_step)
        next.best.consider(steps_, result.number(name_of(monitor)), monitor != Monitor::loss, job_.train.min_delta);
      report(result);
    }
    next.has_result = is_finished(next.best);
    if (const auto& test = trainee_.test()) {
      const bool uses_best = job_.train.keep_best && next.has_result && next.best.step != 0 && next.best.step != steps_;
      Event result = trainee_.evaluate(*test, steps_, uses_best);
      std::ranges::transform(test_score_names, next.test_scores.begin(),
                             [&](const char* name) { return result.has(name) ? result.number(name) : -1; });
      report(uses_best ? result.set("best_step", next.best.step) : result);
    }
    next.evaluated_step = steps_;
    standing_ = next;
    if (next.best.step == steps_) trainee_.keep_as_best();
  }

  void take_checkpoint(int64_t request = 0) {
    if (rank_.index() != 0) return;
    const auto timed = time_.count(Activity::checkpoints, "take a checkpoint");
    const UpdateState state = replica_.update_state();
    if (state.diverged_at != 0) end_lap(false);
    exchange_->refresh(Exchange::Depth::all);
    checkpointed_at_ = Clock::now();
    const auto rate = standing_.chosen_rate < 0 ? std::nullopt : std::optional(standing_.chosen_rate);
    std::vector tensors = replica_.state();
    if (standing_.best.step != 0)
      add_prefixed(tensors, Checkpoint::best_prefix, replica_.tensors(trainee_.best_weights()));
    checkpointer_.take({std::move(tensors), state, rate, trainee_.train_size(), standing_.best}, request);
  }

  void obey(const std::vector<std::string>& commands) {
    for (const std::string& text : commands) {
      const Event command = Event::from_json(text).value();
      if (command.kind() == "stop") {
        standing_.stops = true;
      } else if (command.kind() == "checkpoint") {
        take_checkpoint(command.whole("request"));
      } else {
        report(carry_out(command).set("request", command.whole("request")));
      }
    }
  }

  Event carry_out(const Event& command) {
    const std::string& kind = command.kind();
    const auto refusal = [](const char* why) { return Event("refusal").set("message", why); };
    if (kind == "status") return standing_.is_paused ? describe_step("reply").set("paused", 1) : describe_step("reply");
    exchange_->refresh(Exchange::Depth::weights);
    if (kind == "weights") return inspect(replica_.tensors(replica_.weights()), command.text("name"));
    if (const auto& split = trainee_.test() ? trainee_.test() : trainee_.validation(); kind == "evaluate")
      return split ? trainee_.evaluate(*split, steps_) : refusal("the job has no test data");

    Event change = Event("control").set("step", steps_).set("action", kind);
    if (kind == "pause" || kind == "resume") {
      standing_.is_paused = kind == "pause";
    } else if (kind == "set_learning_rate" && command.has("value") && command.number("value") >= 0) {
      change.set("learning_rate", standing_.chosen_rate = command.number("value"));
    } else {
      return refusal("a learning rate must be finite and not negative");
    }
    return change;
  }

  Rank& rank_;
  const Job& job_;
  bool only_evaluates_;
  const Servers& servers_;
  Timekeeper time_;
  Trainee trainee_;
  Replica& replica_ = trainee_.replica();
  const Schedule& schedule_ = trainee_.schedule();
  Checkpointer checkpointer_;
  Exchange* exchange_ = nullptr;  ///< While `work` runs.
  Standing standing_;
  int64_t first_step_;
  int64_t steps_ = 0;
  int64_t entry_step_ = 0;  ///< When this generation began.
  int64_t lap_step_ = 0;
  Clock::time_point lap_start_;
  Clock::time_point checkpointed_at_ = Clock::now();
};

}  // namespace

RankResult train(Rank& rank, const Plan& plan) {
  return Loop(rank, parse_job(plan.job_toml, "the submitted job", "/"), plan).run();
}

}  // namespace raylite::trainer
