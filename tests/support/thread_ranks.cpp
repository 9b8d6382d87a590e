#include "tests/support/thread_ranks.hpp"

#include <algorithm>
#include <atomic>
#include <barrier>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <vector>

#include "trivet/error.hpp"

namespace trivet::tests {
namespace {

struct Offer {
  const char* data;
  const Index* sizes;
};

struct Meeting {
  explicit Meeting(int ranks) : offers(ranks), barrier(ranks) {}
  std::vector<Offer> offers;
  std::barrier<> barrier;
  std::atomic<bool> someone_left = false;
};

struct Rank {
  Meeting& meeting;
  int rank;
};

// Shows this rank's offer, and calls take(own rank, other rank, its offer) for every rank.
template <class Take>
trivet_status exchange(void* self, const void* data, const Index* sizes, const Take& take) {
  const auto& [meeting, rank] = *static_cast<Rank*>(self);
  meeting.offers[rank] = {static_cast<const char*>(data), sizes};
  meeting.barrier.arrive_and_wait();
  const bool whole = !meeting.someone_left;
  for (int from = 0; whole && from < std::ssize(meeting.offers); ++from)
    take(rank, from, meeting.offers[from]);
  meeting.barrier.arrive_and_wait();
  return whole ? TRIVET_OK : TRIVET_FAILED;
}

trivet_status broadcast(void* self, void* data, Index bytes, std::int32_t root) {
  return exchange(self, data, nullptr, [&](int rank, int from, const Offer& offer) {
    if (from == root && rank != root) std::copy_n(offer.data, bytes, static_cast<char*>(data));
  });
}

trivet_status all_gather(void* self, const void* mine, void* all, const Index* sizes) {
  return exchange(self, mine, nullptr, [&](int /*rank*/, int from, const Offer& offer) {
    char* part = static_cast<char*>(all) + std::reduce(sizes, sizes + from);
    if (part != offer.data) std::copy_n(offer.data, sizes[from], part);
  });
}

trivet_status all_to_all(void* self, const void* sent, const Index* sent_sizes, void* received,
                         const Index* sizes) {
  return exchange(self, sent, sent_sizes, [&](int rank, int from, const Offer& offer) {
    std::copy_n(offer.data + std::reduce(offer.sizes, offer.sizes + rank), sizes[from],
                static_cast<char*>(received) + std::reduce(sizes, sizes + from));
  });
}

}  // namespace

void on_thread_ranks(int ranks, const std::function<void(const trivet_communicator&)>& work) {
  Meeting meeting(ranks);
  std::vector<std::exception_ptr> errors(ranks);
  std::atomic<bool> stopped = false;
  const auto run_rank = [&](int r) {
    Rank self{meeting, r};
    try {
      work({sizeof(trivet_communicator), &self, r, ranks, r, ranks, broadcast, all_gather, all_to_all,
            [](void*, std::int32_t) { std::abort(); }});
    } catch (const Stopped&) {
      stopped = true;
    } catch (...) {
      errors[r] = std::current_exception();
    }
    meeting.someone_left = true;
    meeting.barrier.arrive_and_drop();
  };
  std::vector<std::jthread> threads(ranks);
  for (int r = 0; r < ranks; ++r) threads[r] = std::jthread(run_rank, r);
  threads.clear();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  if (stopped) throw Stopped();
}

}  // namespace trivet::tests
