#include <httplib.h>

#include <csignal>
#include <future>

#include "base/hash.hpp"
#include "base/signals.hpp"
#include "cli/commands.hpp"
#include "cli/dashboard/cluster_view.hpp"
#include "cli/files.hpp"

namespace raylite::cli {
namespace {

using httplib::Request;
using httplib::Response;

constexpr int default_port = 7390;
constexpr const char* html = "text/html; charset=utf-8";
constexpr const char* plain = "text/plain; charset=utf-8";

/// With a provider the library compresses nothing, which on loopback would only take cores from training.
void send(Response& response, int status, const char* type, std::string_view bytes) {
  response.status = status;
  response.set_content_provider(bytes.size(), type,
                                [body = std::string(bytes)](size_t offset, size_t length, auto& sink) {
                                  return sink.write(&body[offset], length);
                                });
}

class Dashboard {
 public:
  explicit Dashboard(const scheduler::ClusterChoice& choice)
      : view_(choice),
        // It outlasts this process, for bookmarks and Prometheus, and does not give the token away.
        key_(sha256_hex("dashboard " + view_.access().token).substr(0, 32)) {
    server_.set_default_headers(
        {{"Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'"},
         {"X-Content-Type-Options", "nosniff"},
         {"Referrer-Policy", "no-referrer"},
         {"Cache-Control", "no-store"}});
    server_.set_payload_max_length(0);
    server_.set_keep_alive_max_count(1);  // The library polls a connection that is kept.
    // Its default would let a second server share the port.
    server_.set_socket_options([](int socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    server_.Get("/", [this](const Request& request, Response& response) {
      has_key(request) ? send(response, 200, html, cli_files().at("index.html"))
                       : send(response, 401, html, cli_files().at("key.html"));
    });
    for (const std::string name : {"charts.js", "dashboard.js", "dashboard.css"}) {
      server_.Get("/" + name, [name](const Request&, Response& response) {
        send(response, 200, name.ends_with(".js") ? "text/javascript" : "text/css", cli_files().at(name));
      });
    }
    serve_data("/state", "application/json",
               [this](const Request& request) { return to_text(view_.to_json(request.get_param_value("job"))); });
    serve_data("/metrics", "text/plain; version=0.0.4; charset=utf-8",
               [this](const Request&) { return view_.to_prometheus(); });
  }

  /// Returns the link.
  std::string bind(std::optional<int> wanted) {
    const std::string host(wire::loopback);
    int port = wanted.value_or(default_port);
    if (port == 0 || !server_.bind_to_port(host, port)) {
      if (wanted > 0) throw_errno("cannot listen on {}:{}", host, port);
      port = server_.bind_to_any_port(host);
      if (port < 0) throw_errno("cannot listen on {}", host);
    }
    return fmt::format("http://{}:{}/?key={}", host, port, key_);
  }

  int serve_until(SignalQueue& signals) {
    auto serving = std::async(std::launch::async, [this] { server_.listen_after_bind(); });
    const int signal = signals.take();
    do {
      server_.stop();  // It is not heard before the listening has begun.
    } while (serving.wait_for(10ms) != std::future_status::ready);
    return exit_status_for_signal(signal);
  }

 private:
  /// Hashes are compared, so that the time taken says nothing about the key.
  bool has_key(const Request& request) const {
    return sha256_hex(request.get_param_value("key")) == sha256_hex(key_) ||
           sha256_hex(request.get_header_value("Authorization")) == sha256_hex("Bearer " + key_);
  }

  void serve_data(const char* path, const char* type, const std::function<std::string(const Request&)>& make) {
    server_.Get(path, [=, this](const Request& request, Response& response) {
      if (!has_key(request)) return send(response, 401, plain, "this needs the key that `raylite dashboard` printed\n");
      try {
        const std::lock_guard lock(view_mutex_);
        send(response, 200, type, make(request));
      } catch (const Error& error) {
        send(response, 502, plain, error.what());
      }
    });
  }

  std::mutex view_mutex_;
  ClusterView view_;
  std::string key_;
  httplib::Server server_;
};

}  // namespace

int dashboard(const Common& common, std::optional<int> port) {
  SignalQueue signals{SIGINT, SIGTERM};
  Dashboard dashboard(common.cluster);
  const std::string link = dashboard.bind(port);
  common.json ? print_json({{"url", link}}) : print_line(link);
  if (!common.json)
    log::info("Open that link. Prometheus's metrics are at /metrics, with the same key. Ctrl-C ends this.");
  return dashboard.serve_until(signals);
}

}  // namespace raylite::cli
