// The nearest groups that each query of a packet has met so far.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <span>
#include <vector>

#include "plugins/lib/base/buffer.hpp"
#include "plugins/lib/distance/exact_tiles.hpp"
#include "plugins/linkage/links/kernels.hpp"

namespace trivet::linkage {

// Queries are numbered by their place in the packet.
class Shortlists {
 public:
  // The queries meet one in `parts` of the leaves, and want that share of their candidates.
  Shortlists(const Groups& groups, const GroupQueries& search, std::span<const std::int32_t> queries,
             Index parts)
      : groups_(groups), queries_(queries), bounds_(queries.size(), search.ceiling) {
    Index cells = 0;
    for (const std::int32_t query : queries) {
      lists_.push_back({.first = cells, .wanted = search.wanted(std::ssize(groups[query])) / parts});
      cells += lists_.back().crowded() + kernels::kTileLanes;
    }
    cells_ = kernels::Buffer<Candidate>(cells);
  }

  // By query: no group at that distance or beyond is wanted.
  [[nodiscard]] const double* bounds() const { return bounds_.data(); }

  // Takes up to 64 groups of a leaf, and then end_leaf().
  void offer(Index query, std::int32_t group, double bound, const Link& link) {
    List& list = lists_[query];
    cells_[list.first + list.size] = {link, bound, queries_[query], group};
    list.size += Index{bound < bounds_[query] && group != queries_[query]};
  }
  void end_leaf(Index query, Index members) {
    lists_[query].met += members;
    if (lists_[query].size >= lists_[query].crowded()) trim(query);
  }

  // Takes a group whose bound is so weak that it must not crowd out others, and says whether there was room.
  bool offer_beside(Index query, std::int32_t group, double bound) {
    List& list = lists_[query];
    if (std::ssize(list.beside) >= list.wanted) return false;
    list.beside.push_back({Candidate::kUnmeasured, bound, queries_[query], group});
    return true;
  }

  // As a GroupSearch returns them.
  std::vector<Candidate> take() {
    std::vector<Candidate> found;
    found.reserve(queries_.size() * lists_[0].wanted);
    for (Index query = 0; query < std::ssize(queries_); ++query) {
      const List& list = lists_[query];
      if (list.size >= list.wanted) trim(query);
      const auto is_wanted = [&](const Candidate& near) { return near.bound < bounds_[query]; };
      std::copy_if(&cells_[list.first], &cells_[list.first + list.size], std::back_inserter(found),
                   is_wanted);
      std::ranges::copy_if(list.beside, std::back_inserter(found), is_wanted);
      found.push_back(Candidate::others(queries_[query], bounds_[query],
                                        list.met * std::ssize(groups_[queries_[query]])));
    }
    return found;
  }

 private:
  struct List {
    Index first;  // of its cells, which have room for a whole leaf more than a crowded list
    Index wanted;
    Index size = 0;
    Index met = 0;  // the members of the leaves that it has met
    std::vector<Candidate> beside;

    [[nodiscard]] Index crowded() const { return wanted + wanted / 4; }
  };

  // Lowers the query's bound to that of its last wanted candidate, and keeps those before it.
  void trim(Index query) {
    List& list = lists_[query];
    const std::span near(&cells_[list.first], list.size);
    const double bound = bounds_[query] = nth_bound(near, list.wanted);
    list.size = 0;
    for (const Candidate candidate : near) {
      near[list.size] = candidate;
      list.size += Index{candidate.bound < bound};
    }
  }

  // The n-th least. For a small n no branch depends on the bounds, since each would be a coin toss.
  static double nth_bound(std::span<Candidate> near, Index n) {
    constexpr Index kFew = 20;
    if (n > kFew) {
      std::ranges::nth_element(near, near.begin() + n - 1, {}, &Candidate::bound);
      return near[n - 1].bound;
    }
    std::array<double, kFew + 1> least;  // ascending, after a zero
    least.fill(kInfinity);
    least[0] = 0;
    for (const Candidate& candidate : near) {
      for (Index i = n; i > 0; --i) least[i] = std::min(least[i], std::max(least[i - 1], candidate.bound));
    }
    return least[n];
  }

  const Groups& groups_;
  std::span<const std::int32_t> queries_;
  std::vector<double> bounds_;
  std::vector<List> lists_;
  kernels::Buffer<Candidate> cells_;
};

}  // namespace trivet::linkage
