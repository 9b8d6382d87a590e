#include "core/run/ranks.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/plugin/invocation.hpp"
#include "core/run/machine.hpp"
#include "core/run/sharing.hpp"

namespace trivet::core {
namespace {

template <class T>
T least_of_all(const Communicator& ranks, T mine) {
  return std::ranges::min(ranks.one_of_each(mine));
}

// The cores that a launcher has bound a rank to.
struct CoreSet {
  std::array<char, 256> machine{};
  std::array<char, sizeof(cpu_set_t)> cores{};
  bool operator==(const CoreSet&) const = default;
};

}  // namespace

Ranks::Ranks() : guarded_(lone_communicator()) {}

template <auto kExchange, class... Arguments>
trivet_status Ranks::guarded(void* self, Arguments... arguments) {
  Ranks& ranks = *static_cast<Ranks*>(self);
  const trivet_communicator& transport = *ranks.transport_;
  return ranks.roll_call() ? (transport.*kExchange)(transport.self, arguments...) : TRIVET_FAILED;
}

Ranks::Ranks(std::shared_ptr<const trivet_communicator> transport)
    : transport_(std::move(transport)), guarded_(*transport_) {
  guarded_.self = this;
  guarded_.broadcast = guarded<&trivet_communicator::broadcast>;
  guarded_.all_gather = guarded<&trivet_communicator::all_gather>;
  guarded_.all_to_all = guarded<&trivet_communicator::all_to_all>;
  guarded_.abort = [](void* self, std::int32_t status) {
    const trivet_communicator& inner = *static_cast<Ranks*>(self)->transport_;
    inner.abort(inner.self, status);
  };
}

bool Ranks::roll_call(const Error* mine) {
  if (verdict_) return false;
  const Communicator all(*transport_);
  const auto statuses = all.one_of_each<trivet_status>(mine != nullptr ? mine->status() : TRIVET_OK);
  const auto failed =
      std::ranges::find_if(statuses, [](trivet_status status) { return status != TRIVET_OK; });
  if (failed == statuses.end()) return true;
  const auto rank = static_cast<int>(failed - statuses.begin());
  std::string message = mine != nullptr ? mine->what() : "";
  share(all, message, rank);
  verdict_.emplace(*failed, rank == 0 ? message : fmt::format("rank {}: {}", rank, message));
  return false;
}

void Ranks::together(const std::function<void()>& work,
                     const std::function<void(const Error&)>& while_waiting) {
  if (count() == 1) return work();
  std::optional<Error> mine;
  try {
    work();
  } catch (const Error& error) {
    mine = error;
  } catch (const std::bad_alloc&) {
    mine = Failure("the memory ran out.");
  } catch (const std::exception& error) {
    mine = Failure(error.what());
  }
  if (mine && !verdict_) while_waiting(*mine);
  if (!roll_call(mine ? &*mine : nullptr)) throw Error(*verdict_);
}

Index Ranks::share_of_memory() const {
  return least_of_all(communicator(), recently_available_memory(guarded_.local_ranks));
}

int Ranks::share_of_cores() const {
  CoreSet mine;
  gethostname(mine.machine.data(), mine.machine.size() - 1);
  sched_getaffinity(0, mine.cores.size(), reinterpret_cast<cpu_set_t*>(mine.cores.data()));
  const auto sharers = static_cast<int>(std::ranges::count(communicator().one_of_each(mine), mine));
  return least_of_all(communicator(), default_threads(sharers));
}

}  // namespace trivet::core
