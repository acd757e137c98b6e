#include <CLI/CLI.hpp>

#include "actors/runtime.hpp"
#include "base/environment.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/completion.hpp"
#include "trainer/driver.hpp"
#include "trainer/group/event.hpp"

namespace raylite::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "raylite " RAYLITE_VERSION);
    app_.require_subcommand(0, 1);
    add_node_commands();
    add_ssh_commands();
    add_submit();
    add_run();
    add_job_commands();
    add_model_commands();
    add("completion", "Print the script that completes raylite's commands in a shell",
        "source <(raylite completion bash)", [this] { return print_completion(shell_); })
        .add_option("SHELL", shell_)
        ->required()
        ->check(CLI::IsMember({"bash", "zsh", "fish"}));
  }

  int run(int argc, char** argv) {
    try {
      if (argc > 2 && argv[1] == std::string("--complete")) return complete(app_, {argv + 2, argv + argc});
      check_command_name(argc > 1 ? argv[1] : "-");
      // The parser would split an argument such as [1,2], so a command's never reach it.
      char** const end =
          argc > 1 && argv[1] == std::string("run") ? std::find(argv, argv + argc, std::string("--")) : argv + argc;
      launch_.request.command.assign(std::min(end + 1, argv + argc), argv + argc);
      app_.parse(static_cast<int>(end - argv), argv);
      if (const auto extras = app_.get_subcommand("run")->remaining(); !extras.empty())
        throw UsageError("'{}' was not expected; give the command after --, as in `raylite run -- python train.py`",
                         extras[0]);
      if (action_) return action_();
      log::write(app_.help());
      return exit_bad_usage;
    } catch (const CLI::ParseError& error) {
      return error.get_exit_code() == 0 ? app_.exit(error) : fail(UsageError("{}; see --help", error.what()));
    } catch (const std::exception& error) {
      return fail(error);
    }
  }

 private:
  int fail(const std::exception& error) const {
    log::error("{}", error.what());
    if (common_.json && std::ferror(stdout) == 0) print_line(Event("error").set("message", error.what()).to_json());
    return exit_status_for(error);
  }

  void check_command_name(const std::string& word) const {
    if (!word.starts_with('-') && std::ranges::count(names_, word) == 0) {
      throw UsageError("there is no command '{}'; {}", word, suggest(word, names_));
    }
  }

  CLI::App& add(const std::string& name, const std::string& purpose, const std::string& example,
                std::function<int()> action) {
    CLI::App& command = *app_.add_subcommand(names_.emplace_back(name), purpose);
    command.footer("Example:\n  " + example);
    command.add_flag("--json", common_.json, "Report in JSON");
    command.callback([this, action = std::move(action)] { action_ = action; });
    return command;
  }

  CLI::App& with_cluster(CLI::App& command) {
    command.add_option("--address", common_.cluster.address, "The cluster's head")->type_name("HOST:PORT");
    command.add_option("--token-file", common_.cluster.token_file, "A file that holds its token")->type_name("FILE");
    return command;
  }

  void add_node_commands() {
    CLI::App& command = with_cluster(add("start", "Start a cluster's head, or join one", "raylite start --head",
                                         [this] { return start(common_, start_); }));
    auto* head = command.add_flag("--head", start_.head, "Start a new cluster")->excludes("--address");
    scheduler::NodeOptions& node = start_.node;
    command.add_option("--port", node.head_port, "The head's port; 0 picks a free one")
        ->check(CLI::Range(0, 65535))
        ->needs(head);
    command.add_option("--host", node.host, "The address to listen on")->type_name("ADDR");
    command.add_option("--ports", start_.ports, "Keep all listeners within these ports")->type_name("LO:HI");
    command.add_option("--cpus", node.cpus, "The cores to offer")->check(CLI::Range(0, 100'000));
    command.add_option("--gpus", node.gpus, "How many of the visible GPUs to offer")->check(CLI::Range(0, 1024));
    command.add_option("--resource", start_.resources, "Offer a custom resource")
        ->type_name("NAME=N")
        ->allow_extra_args(false);
    command
        .add_flag("--trusted-network", node.is_network_trusted,
                  "Send tensors between nodes unencrypted, which is faster")
        ->needs(head);
    command.add_flag("--foreground", start_.foreground, "Stay until the node ends, and end it on Ctrl-C");

    add("stop", "End this node, and on the head the whole cluster", "raylite stop", [this] { return stop(common_); });
    with_cluster(add("status", "Show the nodes and actors", "raylite status", [this] { return status(common_); }));
    with_cluster(add("check", "Test and time the network and the collectives", "raylite check",
                     [this] { return check(common_); }));
    with_cluster(add("devices", "Show each node's cores, GPUs and GPU libraries", "raylite devices",
                     [this] { return devices(common_); }));
  }

  void add_ssh_commands() {
    CLI::App& command = add("up", "Start a cluster over SSH, with its head on the first host",
                            "raylite up --hosts gpu1,gpu2,gpu3", [this] { return up(common_, up_); });
    auto* hosts =
        command.add_option("--hosts", up_.hosts, "The hosts, each perhaps with its slots")->type_name("A,B:4");
    command.add_option("--hostfile", up_.host_file, "A file of them, as Horovod's or as a TF_CONFIG")
        ->type_name("FILE")
        ->excludes(hosts);
    command.add_option("--host", up_.head_host, "Where the head listens; by default, where ssh reaches it")
        ->type_name("ADDR");
    command.add_option("--ssh", up_.ssh, "The command that reaches a host")->type_name("COMMAND");
    add("down", "End the cluster that `up` started", "raylite down", [this] {
      return down(common_, forgets_);
    }).add_flag("--forget", forgets_, "Give up on hosts that cannot be reached");
  }

  void add_run() {
    CLI::App& command = with_cluster(add("run", "Run a command on several ranks, as torchrun does",
                                         "raylite run --workers 8 -- python train.py --epochs 3",
                                         [this] { return cli::run(common_, launch_); }));
    launcher::Request& request = launch_.request;
    command.allow_extras();  // So that a command without `--` gets a hint.
    command.add_option("--workers", launch_.workers, "By default one for each free GPU, or else one")
        ->type_name("N|MIN:MAX");
    command.add_option("--gpus-per-worker", request.gpus_per_worker, "By default one, if there are any")
        ->check(CLI::Range(0, 1024));
    command.add_option("--env", launch_.variables, "Set a variable, or pass one on")
        ->type_name("NAME[=VALUE]")
        ->allow_extra_args(false);
    command.add_option("--max-restarts", request.max_restarts, "How often a failure starts all ranks again")
        ->check(CLI::Range(0, 1'000'000))
        ->capture_default_str();
    command.add_option("--wait", request.wait_seconds, "Give nodes this long to join")
        ->type_name("SECONDS")
        ->check(CLI::Range(0.0, 1e9).description(""));
  }

  void add_submit() {
    CLI::App& command = with_cluster(add("submit", "Run a job", "raylite submit mnist --workers 2 --set train.batch=64",
                                         [this] { return submit(common_, submit_); }));
    command
        .add_option("JOB", submit_.job, "A built-in job, mnist or wide-deep; a job file; or a program built on raylite")
        ->required();
    command.add_option("ARGUMENTS", submit_.program_arguments, "The program's, after --");
    const auto add_shorthand = [&](const char* option, const char* type, const char* key, const char* purpose) {
      const auto take = [this, key](const std::string& value) { submit_.settings.push_back({key, value}); };
      command.add_option_function<std::string>(option, take, purpose)->type_name(type);
    };
    add_shorthand("--workers", "N|MIN:MAX", "train.workers", "How many workers train");
    add_shorthand("--device", "auto|cpu|cuda", "train.device", "What they train on");
    add_shorthand("--epochs", "N", "train.epochs", "Train for this many epochs");
    add_shorthand("--steps", "N", "train.steps", "Train for this many steps");
    add_shorthand("--data", "DIR", "data.folder", "The folder that holds the data");
    add_shorthand("--seed", "N", "train.seed", "Seeds the initial weights, the order and dropout");
    const auto take_settings = [this](const std::vector<std::string>& texts) {
      for (const std::string_view text : texts) {
        const size_t equals = text.find('=');
        if (equals == std::string_view::npos) throw UsageError("--set takes table.key=value, not '{}'", text);
        submit_.settings.push_back(
            {std::string(trim(text.substr(0, equals))), std::string(trim(text.substr(equals + 1)))});
      }
    };
    command.add_option_function<std::vector<std::string>>("--set", take_settings, "Change any key of the job")
        ->type_name("TABLE.KEY=VALUE")
        ->allow_extra_args(false);
    command.add_option("--out", submit_.out, "The run folder; by default, runs/<job id>")->type_name("DIR");
    command.add_option("--wait", submit_.wait_seconds, "Give nodes this long to join")
        ->type_name("SECONDS")
        ->check(CLI::Range(0.0, 1e9).description(""));
    command.add_flag("--resume", submit_.resume, "Go on from the run folder's newest checkpoint")->needs("--out");
    command.add_flag("--evaluate", submit_.evaluate, "Only evaluate that checkpoint")
        ->needs("--out")
        ->excludes("--resume");
    command.add_flag("--trace", submit_.trace, "Write a timeline of some steps, and show their time by op")
        ->excludes("--evaluate");
    command.add_flag("--detach", submit_.detach, "Print the job's id and leave it running");
    command.add_flag("--print-job", submit_.print_job, "Print the job file instead of running it");
  }

  void add_job_commands() {
    with_cluster(add("repl", "Call actors and steer training jobs from a Lua prompt", "raylite repl",
                     [this] { return repl(common_, script_); }))
        .add_option("SCRIPT", script_, "A Lua file to run instead")
        ->check(CLI::Validator(CLI::ExistingFile).description(""));
    with_cluster(add("dashboard", "Serve a web page and Prometheus metrics of the cluster", "raylite dashboard",
                     [this] { return dashboard(common_, port_); }))
        .add_option("--port", port_, "By default 7390, or a free port if that is taken")
        ->check(CLI::Range(0, 65535));
    with_cluster(add("jobs", "List the jobs", "raylite jobs", [this] { return jobs(common_); }));
    CLI::App& log_command = with_cluster(add("logs", "Print a job's output", "raylite logs mnist-3f9a1c --follow",
                                             [this] { return logs(common_, job_id_, follow_); }));
    log_command.add_option("JOB", job_id_, "Its id")->required();
    log_command.add_flag("-f,--follow", follow_, "Go on until the job ends");
    with_cluster(add("cancel", "End a job, keeping its work", "raylite cancel mnist-3f9a1c",
                     [this] { return cancel(common_, job_id_); }))
        .add_option("JOB", job_id_, "Its id")
        ->required();
  }

  void add_model_commands() {
    CLI::App& labelling =
        add("predict", "Label images or rows with a run's model",
            "raylite predict runs/flowers-3f9a1c rose.jpg garden/", [this] { return predict(common_, run_, files_); });
    labelling.add_option("RUN", run_, "A run folder")->required();
    labelling.add_option("FILE", files_, "Images or tables, or folders of them")->required();
    CLI::App& exporting =
        add("export", "Write a run's model for Keras", "raylite export runs/flowers-3f9a1c flowers.keras",
            [this] { return export_model(common_, run_, files_.at(0)); });
    exporting.add_option("RUN", run_, "A run folder")->required();
    exporting.add_option("OUT", files_, "The .keras file to write")->required()->expected(1);
  }

  CLI::App app_{"An actor-based distributed trainer.", "raylite"};
  std::vector<std::string> names_;
  std::function<int()> action_;
  Common common_;
  StartArguments start_;
  SubmitArguments submit_;
  RunArguments launch_;
  UpArguments up_;
  std::string job_id_;
  std::string script_;
  std::string run_;
  std::vector<std::string> files_;
  bool follow_ = false;
  bool forgets_ = false;
  std::optional<int> port_;
  std::string shell_;
};

}  // namespace
}  // namespace raylite::cli

int main(int argc, char** argv) {
  using namespace raylite;
  if (!environment_variable(scheduler::Assignment::marker_variable)) return cli::CommandLine().run(argc, argv);
  try {
    Runtime runtime(argc, argv);  // An agent started this process: as a worker, which stays in here, or as a driver.
    return argc > 1 && argv[1] == std::string(launcher::driver_argument) ? launcher::drive(runtime)
                                                                         : trainer::drive(runtime);
  } catch (const std::exception& error) {
    log::error("{}", error.what());
    return exit_failed;
  }
}
