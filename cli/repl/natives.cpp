#include "cli/repl/natives.hpp"

#include <unistd.h>

#include "actors/cluster.hpp"
#include "actors/runtime.hpp"
#include "base/text.hpp"
#include "cli/records.hpp"
#include "trainer/control.hpp"

namespace raylite::cli {
namespace {

using actors::Cluster;
using actors::Handle;

struct State {
  int interrupt_fd;
  std::function<bool()> is_interrupted;
  std::vector<scheduler::Program> programs{{.executable = {.path = "raylite-node"}}};
  std::map<int64_t, actors::Call> calls;
  int64_t last_call = 0;
  std::map<std::string, trainer::ControlClient> jobs;

  void check_interrupted() const {
    if (is_interrupted()) throw Error("interrupted");
  }
};

std::string to_msgpack(const Json& value) {
  std::string bytes;
  Json::to_msgpack(value, bytes);
  return bytes;
}

ActorOptions read_options(const std::map<std::string, msgpack::object>& given) {
  ActorOptions options;
  bool spreads = false;
  const std::map<std::string, std::function<void(const msgpack::object&)>> readers{
      {"cpus", [&](const auto& value) { value.convert(options.cpus); }},
      {"gpus", [&](const auto& value) { value.convert(options.gpus); }},
      {"resources", [&](const auto& value) { value.convert(options.resources); }},
      {"spread", [&](const auto& value) { value.convert(spreads); }},
      {"node", [&](const auto& value) { value.convert(options.node); }},
      {"name", [&](const auto& value) { value.convert(options.name); }},
      {"detached", [&](const auto& value) { value.convert(options.detached); }},
      {"max_restarts", [&](const auto& value) { value.convert(options.max_restarts); }}};
  for (const auto& [key, value] : given) {
    if (!readers.contains(key)) throw Error("there is no option '{}'; {}", key, suggest(key, keys_of(readers)));
    try {
      readers.at(key)(value);
    } catch (const msgpack::type_error&) {
      throw Error("the option {} has the wrong type", key);
    }
  }
  options.placement = spreads ? Placement::spread : Placement::pack;
  return options;
}

void define_actors(LuaState& lua, const std::shared_ptr<State>& state) {
  lua.define("add_program", [state](const std::string& path) {
    if (!fs::is_regular_file(path) || access(path.c_str(), X_OK) != 0) throw Error("{} is not a program", path);
    state->programs.push_back(
        {.executable = Cluster::current().share(fs::absolute(path)), .folder = fs::current_path()});
    return state->programs.size() - 1;
  });
  lua.define("spawn",
             [state](size_t program, const std::string& class_name,
                     const std::optional<std::map<std::string, msgpack::object>>& options, std::string arguments) {
               const actors::Gang gang{
                   .class_name = class_name, .arguments = std::move(arguments), .program = state->programs.at(program)};
               return actors::spawn(gang, options ? read_options(*options) : ActorOptions())[0].id();
             });
  lua.define("find", [](const std::string& name) { return actors::find(name).id(); });
  lua.define("kill", [](const std::string& id) { Handle(id).kill(); });
  lua.define("about", [](const std::string& id) {
    const auto info = Handle(id).info();
    return std::tuple(info.class_name, info.label(), info.state == scheduler::ActorState::waiting);
  });
}

void define_calls(LuaState& lua, const std::shared_ptr<State>& state) {
  lua.define("send", [state](const std::string& id, const std::string& method, std::string_view arguments) {
    if (method != actors::describe_method && !Cluster::current().link_to(id)->await_room(state->interrupt_fd))
      state->check_interrupted();
    const auto write = [&](wire::Sink& sink) { sink.write(arguments.data(), arguments.size()); };
    state->calls.emplace(++state->last_call, Handle(id).send(method, write, method == actors::describe_method));
    return state->last_call;
  });
  lua.define("wait", [state](int64_t number, std::optional<double> seconds) {
    const actors::Call& call = state->calls.at(number);
    const Timeout timeout =
        seconds ? Timeout(static_cast<int64_t>(std::clamp(*seconds, 0.0, 1e9) * 1000)) : std::nullopt;
    if (!actors::Call::wait_any(std::array{&call}, actors::deadline_after(timeout), state->interrupt_fd)) {
      state->check_interrupted();
    }
    return std::string(call.result(Clock::now()));
  });
  lua.define("is_ready", [state](int64_t number) { return state->calls.at(number).is_ready(); });
  lua.define("forget", [state](int64_t number) { state->calls.erase(number); });
}

void define_jobs(LuaState& lua, const std::shared_ptr<State>& state) {
  lua.define("status", [] {
    const auto status = Cluster::current().ask<scheduler::Status>(scheduler::GetStatus{});
    return to_msgpack(
        {{"nodes", to_json(status.nodes)}, {"actors", to_json(status.actors)}, {"jobs", to_json(status.jobs)}});
  });
  lua.define("attach", [state](const std::optional<std::string>& wanted) {
    std::map<std::string, std::string> training;
    for (const auto& job : Cluster::current().ask<scheduler::Status>(scheduler::GetStatus{}).jobs) {
      if (job.state == scheduler::JobState::running && !job.control_address.empty())
        training[job.id] = job.control_address;
    }
    if (training.empty()) throw Error("no training job is running");
    if (!wanted && training.size() > 1) throw Error("say which job: {}", join(keys_of(training)));
    std::string id = wanted.value_or(training.begin()->first);
    if (!training.contains(id)) throw Error("no training job '{}' is running; {}", id, suggest(id, keys_of(training)));
    state->jobs.try_emplace(id, Cluster::current().network(), training[id]);
    return id;
  });
  lua.define("ask", [state](const std::string& job, const std::string& kind, const std::optional<std::string>& name,
                            std::optional<double> value) {
    const auto answer = state->jobs.at(job).ask(
        Event(kind).set("name", name.value_or("")).set("value", value.value_or(0)), state->interrupt_fd);
    state->check_interrupted();
    return to_msgpack(Json::parse(Event(answer.value()).erase("time").to_json()));
  });
}

}  // namespace

void define_natives(LuaState& lua, int interrupt_fd, std::function<bool()> is_interrupted) {
  const auto state = std::make_shared<State>(State{interrupt_fd, std::move(is_interrupted)});
  define_actors(lua, state);
  define_calls(lua, state);
  define_jobs(lua, state);
  lua.define("now", [] { return unix_seconds(); });
  lua.define("suggest",
             [](const std::string& unknown, const std::vector<std::string>& known) { return suggest(unknown, known); });
}

}  // namespace raylite::cli
