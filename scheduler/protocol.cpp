#include "scheduler/protocol.hpp"

#include "base/wire/codec.hpp"

namespace raylite::scheduler {
namespace {

/// The same in every version.
struct Frame {
  int version = 0;
  uint64_t request = 0;
  size_t kind = 0;
  msgpack::object body;
  RAYLITE_FIELDS(version, request, kind, body)
};

template <size_t Kind = 0>
Message convert_body(const Frame& frame) {
  if constexpr (Kind == std::variant_size_v<Message>) {
    throw Error("malformed message: unknown kind {}", frame.kind);
  } else {
    if (frame.kind != Kind) return convert_body<Kind + 1>(frame);
    return wire::convert<std::variant_alternative_t<Kind, Message>>(frame.body);
  }
}

}  // namespace

std::string encode(const Envelope& envelope) {
  return std::visit(
      [&](const auto& body) {
        const size_t kind = envelope.message.index();
        return wire::encode(std::tie(protocol_version, envelope.request, kind, body));
      },
      envelope.message);
}

Envelope decode(std::string_view bytes) {
  const auto parsed = wire::parse(bytes);
  const auto frame = wire::convert<Frame>(parsed.get());
  if (frame.version != protocol_version) {
    throw Error("one side speaks protocol version {} and the other version {}; run the same raylite on every node",
                frame.version, protocol_version);
  }
  return {frame.request, convert_body(frame)};
}

std::optional<Request> next_request(wire::Socket& listener) {
  while (const auto received = listener.try_receive()) {
    try {
      return Request{received->sender(), decode(received->bytes())};
    } catch (const Error& error) {
      listener.send_to(received->sender(), encode({0, Refusal{error.what()}}));
    }
  }
  return std::nullopt;
}

}  // namespace raylite::scheduler
