#pragma once

#include "scheduler/client/access.hpp"
#include "scheduler/client/local_node.hpp"
#include "trainer/job.hpp"
#include "trainer/launcher/launcher.hpp"

/// What each command does once its arguments are parsed. Each returns its exit status.
namespace raylite::cli {

struct Common {
  scheduler::ClusterChoice cluster;
  bool json = false;
};

struct StartArguments {
  bool head = false;
  bool foreground = false;
  std::string ports;
  std::vector<std::string> resources;
  scheduler::NodeOptions node;
};

struct SubmitArguments {
  std::string job;
  std::vector<std::string> program_arguments;
  std::vector<trainer::Setting> settings;
  std::string out;
  double wait_seconds = 0;
  bool detach = false;
  bool print_job = false;
  bool resume = false;
  bool evaluate = false;
  bool trace = false;
};

struct RunArguments {
  launcher::Request request;
  std::string workers;
  std::vector<std::string> variables;
};

struct UpArguments {
  std::string hosts;
  std::string host_file;
  std::string head_host;
  std::string ssh = "ssh";
};

// ssh_commands.cpp
int up(const Common& common, const UpArguments& arguments);
int down(const Common& common, bool forgets);

// node_commands.cpp
int start(const Common& common, StartArguments arguments);
int stop(const Common& common);

// status_commands.cpp
int status(const Common& common);
int jobs(const Common& common);

// devices_command.cpp
int devices(const Common& common);

// check_command.cpp
int check(const Common& common);

// repl/repl.cpp
int repl(const Common& common, const std::string& script);

// model_commands.cpp
int predict(const Common& common, const std::string& run, const std::vector<std::string>& paths);
int export_model(const Common& common, const std::string& run, const std::string& file);

// dashboard/server.cpp
int dashboard(const Common& common, std::optional<int> port);

// submit_command.cpp
int submit(const Common& common, const SubmitArguments& arguments);

// run_command.cpp
int run(const Common& common, RunArguments arguments);

// job_commands.cpp
int logs(const Common& common, const std::string& job, bool follow);
int cancel(const Common& common, const std::string& job);

}  // namespace raylite::cli
