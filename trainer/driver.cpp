#include "trainer/driver.hpp"

#include <csignal>

#include "actors/cluster.hpp"
#include "base/log.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "trainer/control.hpp"
#include "trainer/loop.hpp"
#include "trainer/run_folder.hpp"
#include "trainer/schedule.hpp"
#include "trainer/staffing.hpp"

namespace raylite::trainer {
namespace {

Job parse_settled(const std::string& toml) { return parse_job(toml, "the submitted job", "/"); }

class Driver {
 public:
  explicit Driver(Runtime& runtime) : runtime_(runtime) {}

  int run() {
    try {
      train_and_save();
      return 0;
    } catch (const std::exception& error) {
      emit(Event("error").set("message", error.what()));
      note(error.what());
      return stop_signal_ ? exit_status_for_signal(*stop_signal_) : exit_status_for(error);
    }
  }

 private:
  void train_and_save() {
    const auto submission = wire::decode<Submission>(runtime_.input());
    job_ = parse_settled(submission.job_toml);
    RunFolder::check_is_free(submission.out);
    inputs_ = gather_inputs(job_, actors::Cluster::current().access());

    signals_.emplace(std::initializer_list<int>{SIGTERM, SIGINT});
    folder_.emplace(submission.out);
    form_group(submission.wait_seconds);
    const auto results = group_->run([](Rank& rank, const std::string& job,
                                        const Inputs& inputs) { return train(rank, parse_settled(job), inputs); },
                                     to_toml(job_), inputs_);
    finish(results);
  }

  void form_group(double wait_seconds) {
    const auto nodes = runtime_.nodes();
    GroupOptions options = staff(job_, nodes, wait_seconds);
    options.on_event = [this](const Event& event) { take_event(event); };
    options.wakeup_fd = signals_->fd();
    options.on_wakeup = [this] { take_signal(); };
    settle_recipe(job_, options.workers);
    on_gpus_ = options.gpus > 0;
    if (!on_gpus_) job_.train.threads = options.cpus;
    if (!on_gpus_ && job_.train.precision != "float32")
      log::info("the CPU computes in float32, not {}", job_.train.precision);

    group_.emplace(options);
    const bool is_queued = group_->members()[0].state == scheduler::ActorState::waiting;
    if (is_queued) {
      const std::string message = "waiting for room for " + counted(options.workers, "worker");
      emit(Event("waiting").set("message", message));
      note(message);
    }
    const auto& choice = group_->form();
    if (is_queued && !choice.is_fallback) note("");
    for (auto device = group_->devices().begin(); const auto& member : group_->members()) {
      log::info("{} runs on node {}, on {}", member.label(), member.node,
                on_gpus_ ? *device++ : counted(options.cpus, "core"));
    }
    if (options.workers > 1) log::write(choice.describe());
  }

  void take_signal() {
    stop_signal_ = signals_->take();
    if (!has_started_) throw Error("cancelled before its first step");
    group_->send_command(Event("stop").to_json());
  }

  void take_event(Event event) {
    if (event.kind() == "start") {
      has_started_ = true;
      folder_->begin(to_toml(job_), inputs_.model_json);
      actors::Cluster& cluster = actors::Cluster::current();
      control_.emplace(cluster.network(), [this](const Event& command) { group_->send_command(command.to_json()); });
      cluster.note_job({}, control_->address());
      event.set("job", runtime_.job())
          .set("dataset", inputs_.dataset)
          .set("preprocess", job_.data.preprocess)
          .set("workers", job_.train.workers.value())
          .set("device", on_gpus_ ? "cuda" : "cpu")
          .set("collective", std::string(name_of(group_->form().kind)))
          .set("resumed_from", Event::Value());
    }
    if (event.kind() == "eval") accuracy_ = event.number("accuracy");
    if (event.kind() == "checkpoint") {
      const actors::StoredObject object = take_object(event);
      event.set("path", folder_->save_checkpoint(event.whole("step"), actors::bytes_in(*object.map())).string());
      object.release();
    }
    const int64_t request = event.whole("request");
    event.erase("request");
    if (event.kind() != "reply" && event.kind() != "refusal") emit(event);
    if (request != 0) control_->answer(request, event);
  }

  void finish(const std::vector<RankResult>& results) {
    const RankResult& first = results[0];
    const std::string weights = folder_->save_weights(first.safetensors);
    for (size_t rank = 1; rank < results.size(); ++rank) {
      if (results[rank].fingerprint != first.fingerprint)
        throw Error("rank {} ended with other weights than rank 0", rank);
    }
    if (!first.is_complete) throw Error("cancelled after step {}; its weights are in {}", first.steps, weights);

    Event done("done");
    done.set("step", first.steps)
        .set("samples", first.samples)
        .set("seconds", seconds_since(began_))
        .set("samples_per_s", static_cast<double>(first.samples) / first.training_seconds)
        .set("dataset", inputs_.dataset)
        .set("weights", weights)
        .set("identical_replicas", results.size());
    if (accuracy_) done.set("accuracy", *accuracy_);
    if (const auto& choice = group_->form(); choice.is_fallback) done.set("note", choice.describe());
    emit(done);
  }

  void note(const std::string& text) const { actors::Cluster::current().note_job(text); }

  void emit(const Event& event) {
    const std::string json = event.to_json();
    print_line(json);
    try {
      if (folder_) folder_->log_event(json);
    } catch (const Error&) {
      if (event.kind() != "error") throw;  // It may be this very failure that is being reported.
    }
  }

  Runtime& runtime_;
  Clock::time_point began_ = Clock::now();
  Job job_;
  Inputs inputs_;
  std::optional<SignalQueue> signals_;
  std::optional<RunFolder> folder_;
  std::optional<WorkerGroup> group_;
  std::optional<ControlServer> control_;
  bool on_gpus_ = false;
  bool has_started_ = false;
  std::optional<int> stop_signal_;
  std::optional<double> accuracy_;
};

}  // namespace

int drive(Runtime& runtime) { return Driver(runtime).run(); }

}  // namespace raylite::trainer
