// Tasks of uneven cost, divided among the ranks in runs of about equal cost.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "trivet/call.hpp"

namespace trivet::kernels {

class TaskPartition {
 public:
  // `costs_before` has the summed cost of the tasks before each, and then of all.
  TaskPartition(const Call& call, std::span<const Index> costs_before) : call_(call) {
    const Communicator ranks = call.communicator();
    for (int rank = 0; rank <= ranks.ranks(); ++rank) {
      const Index before = ranks.share(costs_before.back(), rank).begin;
      firsts_.push_back(std::ranges::lower_bound(costs_before, before) - costs_before.begin());
    }
  }

  // Calls body(task, worker) for this rank's tasks, in parallel.
  template <class Body>
  void for_each(const Body& body) const {
    const int rank = call_.communicator().rank();
    call_.device().for_each(firsts_[rank + 1] - firsts_[rank], [&](Index i, int worker) {
      call_.check_stop();
      body(firsts_[rank] + i, worker);
    });
  }

  // Gives every rank the items that the others' tasks wrote. Those of a task begin at start_of(task).
  template <class T, class StartOf>
  void complete(T* items, const StartOf& start_of) const {
    std::vector<Index> counts;
    for (std::size_t rank = 0; rank + 1 < firsts_.size(); ++rank)
      counts.push_back(start_of(firsts_[rank + 1]) - start_of(firsts_[rank]));
    call_.communicator().complete_parts(std::span(items + start_of(0), items + start_of(firsts_.back())),
                                        counts);
  }

 private:
  Call call_;
  std::vector<Index> firsts_;  // each rank's first task, and then the number of tasks; no task costs nothing
};

}  // namespace trivet::kernels
