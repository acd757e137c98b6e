#pragma once

#include "actors/signature.hpp"
#include "base/device/buffer.hpp"
#include "scheduler/store/blob.hpp"

namespace raylite {
namespace actors {

/// An object of any type, as bytes.
struct StoredObject {
  std::string name;  ///< "job/id"
  store::Blob blob;
  RAYLITE_FIELDS(name, blob)

  static StoredObject put(std::string_view bytes);
  /// Only before anyone else knows of it.
  void append(std::string_view bytes);
  /// This node's copy, mapped read-only.
  std::shared_ptr<const Buffer> map() const;
  void release() const;
};

}  // namespace actors

/// An object's elements where they lie in this node's one copy. They stay valid for as long as this does.
template <class T>
class MappedArray : public std::span<const T> {
 public:
  explicit MappedArray(std::shared_ptr<const Buffer> mapping) : mapping_(std::move(mapping)) {
    std::span<const T>::operator=(wire::decode<wire::ArrayView<T>>(mapping_->text()));
  }

 private:
  std::shared_ptr<const Buffer> mapping_;
};

/// Names an immutable value that any node can get. It is small, and passes as an argument or a result.
template <class T>
class Object {
 public:
  Object() = default;
  explicit Object(actors::StoredObject stored) : stored_(std::move(stored)) {}
  RAYLITE_FIELDS(stored_)

  T get() const { return wire::decode<T>(stored_.map()->text()); }

  /// For a vector of numbers: no copy is made.
  auto view() const
    requires std::is_arithmetic_v<typename T::value_type>
  {
    return MappedArray<typename T::value_type>(stored_.map());
  }

  /// Frees it on all nodes, which otherwise happens when its job ends. Views that exist stay valid.
  void release() const { stored_.release(); }

 private:
  actors::StoredObject stored_;
};

template <class T>
auto put(const T& value) {
  return Object<typename actors::Eventual<T>::Type>(actors::StoredObject::put(wire::encode(value)));
}

template <class T>
T get(const Object<T>& object) {
  return object.get();
}

}  // namespace raylite
