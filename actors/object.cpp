#include "actors/object.hpp"

#include "actors/cluster.hpp"
#include "base/hash.hpp"

namespace raylite::actors {

StoredObject StoredObject::put(std::string_view bytes) {
  Cluster& cluster = Cluster::current();
  std::string name = fmt::format("{}/{}", cluster.job(), random_hex(8));
  store::Blob blob = cluster.put(name, bytes);
  return {std::move(name), std::move(blob)};
}

void StoredObject::append(std::string_view bytes) { blob = Cluster::current().put(name, bytes); }

std::shared_ptr<const Buffer> StoredObject::map() const {
  if (name.empty()) throw Error("this Object names no value");
  try {
    return std::make_shared<Buffer>(Buffer::view_of(Cluster::current().store().fetch_object(name, blob)));
  } catch (const Error& error) {
    throw Error("the object {} was released, or its node is gone: {}", name, error.what());
  }
}

void StoredObject::release() const {
  if (name.empty()) return;
  Cluster::current().tell(scheduler::ReleaseObject{name});
  Cluster::current().store().drop(name);  // So that it is gone here as soon as this returns.
}

}  // namespace raylite::actors
