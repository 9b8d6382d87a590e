#include "core/base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "trivet/error.hpp"

namespace trivet::files {

void check_stop(const Control& control) {
  if (control.stop && control.stop()) {
    throw Stopped();
  }
}

int workers_for(const Control& control, Index count) {
  return static_cast<int>(std::max<Index>(1, std::min<Index>(control.threads, count)));
}

void for_each_piece(const Control& control, Index count, const std::function<void(Index, int)>& body) {
  std::atomic<Index> next = 0;
  std::mutex mutex;
  Index failed = count;
  std::exception_ptr failure;
  const auto work = [&](int worker) {
    for (Index piece = next++; piece < count; piece = next++) {
      try {
        check_stop(control);
        body(piece, worker);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (piece < failed) {
          failed = piece;
          failure = std::current_exception();
        }
      }
    }
  };
  std::vector<std::jthread> threads;
  for (int worker = 1; worker < workers_for(control, count); ++worker) {
    try {
      threads.emplace_back(work, worker);
    } catch (const std::system_error&) {
      break;  // the process may have no more threads; those it has do all the pieces
    }
  }
  work(0);
  threads.clear();
  if (failure) {
    std::rethrow_exception(failure);
  }
}

void for_each_range(const Control& control, Index count, Index item_bytes,
                    const std::function<void(Index, Index)>& body) {
  // Plain copying is quicker than parsing; at this size, too, threads seldom meet on one huge page.
  constexpr Index kPiecesToARange = 16;
  const Index bytes = static_cast<Index>(control.piece_bytes) * kPiecesToARange;
  const Index step = std::max<Index>(1, bytes / std::max<Index>(1, item_bytes));
  for_each_piece(control, (count + step - 1) / step,
                 [&](Index piece, int) { body(piece * step, std::min(count, (piece + 1) * step)); });
}

}  // namespace trivet::files
