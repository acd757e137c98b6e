#include <zmq.hpp>

#include "base/wire/codec.hpp"
#include "base/wire/network.hpp"
#include "tests/support/test.hpp"

namespace {

struct Point {
  int x = 0;
  std::string label;
  double weight = 0;
  RAYLITE_FIELDS(x, label, weight)
};

std::string next_message(wire::Socket& socket) {
  std::optional<wire::Received> message;
  REQUIRE(eventually([&] { return (message = socket.try_receive()).has_value(); }));
  return std::string(message.value().bytes());
}

}  // namespace

TEST_CASE("a struct survives the wire") {
  const auto point = wire::decode<Point>(wire::encode(Point{-3, "é", 2.0}));
  CHECK(point.wire_fields() == Point{-3, "é", 2.0}.wire_fields());
}

TEST_CASE("hostile bytes are refused") {
  using namespace std::string_literals;
  CHECK_THROWS_WITH(wire::parse("\xdd\xff\xff\xff\xff"), Says("malformed"));
  CHECK_THROWS_WITH(wire::parse(std::string(100, '\x91') + '\0'), Says("malformed"));
  CHECK_THROWS_WITH(wire::parse("\x01\x02"), Says("bytes follow"));
  CHECK_THROWS_WITH(wire::decode<Point>("\x91\x01"), Says("wrong type"));
}

TEST_CASE("a damaged message decodes or gives an Error") {
  Random random(1);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string bytes = wire::encode(std::vector<Point>(3, {trial, "label", 0.5}));
    bytes[random.between(0, static_cast<int>(bytes.size()) - 1)] = static_cast<char>(random.between(0, 255));
    try {
      wire::decode<std::vector<Point>>(bytes);
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 100);
}

TEST_CASE("a listener hears only those who hold the token") {
  const wire::ClusterKey key(wire::ClusterKey::new_token());
  wire::Network network(key);
  wire::Socket listener = network.listen(1000);

  wire::ClusterKey stranger(wire::ClusterKey::new_token());
  if (GENERATE(false, true)) stranger.server = key.server;  // Knowing the listener's public key is not enough.
  wire::Network outside(stranger);
  auto intruder = outside.connect_watched(listener.address(), 1000);
  intruder.socket.send("intruder");
  std::optional<std::string> failure;
  REQUIRE(eventually([&] { return (failure = intruder.failure()).has_value(); }));
  CHECK_THAT(failure.value(), Says("refused the token"));

  zmq::context_t context;
  zmq::socket_t plain(context, zmq::socket_type::dealer);
  plain.set(zmq::sockopt::linger, 0);
  plain.connect("tcp://" + listener.address());
  plain.send(zmq::str_buffer("unencrypted"), zmq::send_flags::dontwait);

  wire::Socket member = network.connect(listener.address(), 1000);
  member.send("member");
  CHECK(next_message(listener) == "member");
  CHECK_FALSE(listener.try_receive());
  CHECK_THROWS_WITH(member.send(std::string(1001, 'x')), Says("over the limit"));
}

TEST_CASE("short tokens and bad addresses are usage errors") {
  CHECK_THROWS_AS(wire::ClusterKey("secret"), UsageError);
  CHECK_THROWS_AS(wire::resolve_address("127.0.0.1"), UsageError);
  CHECK_THROWS_AS(wire::PortRange::parse("9:1"), UsageError);
  CHECK(wire::resolve_address("localhost:80") == "127.0.0.1:80");
}

TEST_CASE("a listener in the clear admits only its password") {
  wire::Network network{wire::ClusterKey(wire::ClusterKey::new_token())};
  wire::Socket listener = network.listen_in_clear(1000, "right");
  for (const char* password : {"wrong", ""}) {
    auto intruder = network.connect_watched(listener.address(), 1000, password);
    intruder.socket.send("intruder");
    CHECK(eventually([&] { return intruder.failure().has_value(); }));
  }
  auto member = network.connect_watched(listener.address(), 1000, "right");
  member.socket.send("member");
  CHECK(next_message(listener) == "member");
}
