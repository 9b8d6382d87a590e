// The communicator of a single process: each exchange is a copy.
#include <cstdlib>
#include <cstring>

#include "core/plugin/invocation.hpp"

namespace trivet::core {
namespace {

trivet_status copy(const void* from, void* to, Index bytes) {
  if (bytes > 0) std::memmove(to, from, bytes);
  return TRIVET_OK;
}

}  // namespace

const trivet_communicator& lone_communicator() {
  static const trivet_communicator communicator{
      .size = sizeof(trivet_communicator),
      .ranks = 1,
      .local_ranks = 1,
      .broadcast = [](void*, void*, Index, std::int32_t) -> trivet_status { return TRIVET_OK; },
      .all_gather = [](void*, const void* mine, void* all,
                       const Index* sizes) { return copy(mine, all, sizes[0]); },
      .all_to_all = [](void*, const void* sent, const Index* sizes, void* received,
                       const Index*) { return copy(sent, received, sizes[0]); },
      .abort = [](void*, std::int32_t status) { std::_Exit(status); }};
  return communicator;
}

}  // namespace trivet::core
