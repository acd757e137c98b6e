#include <cxxabi.h>
#include <fmt/core.h>

#include <cstdlib>
#include <memory>

#include "models/graph.hpp"

namespace raylite::graph {
namespace {

std::string name_of(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> full(abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr),
                                                    std::free);
  const std::string_view name = full.get();
  return std::string(name.substr(name.rfind(':') + 1));
}

std::string describe_window(const ops::Window& window) {
  return fmt::format(" {}x{}{} over {}x{}x{}", window.size.height, window.size.width,
                     window.strides == 1 ? "" : fmt::format("/{}", window.strides.height), window.input.height,
                     window.input.width, window.channels);
}

}  // namespace

std::string label_of(const Op& op) {
  return std::visit(
      []<class Kind>(const Kind& kind) {
        std::string text = name_of(typeid(Kind));
        if constexpr (requires { kind.window; }) text += describe_window(kind.window);
        if constexpr (requires { kind.filters; })
          text +=
              fmt::format(" to {}{}", kind.filters, kind.groups > 1 ? fmt::format(" in {} groups", kind.groups) : "");
        if constexpr (requires { kind.units; }) text += fmt::format(" {} to {}", kind.inputs, kind.units);
        return text;
      },
      op);
}

}  // namespace raylite::graph
