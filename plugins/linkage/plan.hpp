// How the work and the memory are divided between the lists and the matrix. None of it changes the tree.
#pragma once

#include "plugins/linkage/links/criterion.hpp"

namespace trivet::linkage {

class Plan {
 public:
  // How many candidates a search finds if it follows a lean one.
  static constexpr Index kMostListed = 32;
  // A rank holds the candidates of so many searches at a time.
  static constexpr Index kQueriesAtOnce = 16384;

  // Of refilling the lists once.
  struct Work {
    Index searches = 0;
    Index pairs = 0;
  };

  // For so many distinct rows of so many columns, 0 for given distances. The matrix takes at most
  // `spare_bytes` beyond bytes().
  Plan(Criterion criterion, Index sites, Index columns, Index spare_bytes);

  // Makes the order of all sums depend on neither memory, workers nor ranks.
  void fix_order() { least_matrix = most_matrix = workers = 1; }

  // Whether the lists, which took this work to get from `before` clusters to `after`, now cost more than they
  // spare of the matrix.
  [[nodiscard]] bool prefers_matrix(const Work& work, Index before, Index after) const;

  // These two leave out Sites, which is freed before the memory peaks.
  [[nodiscard]] Index bytes(int threads) const;
  [[nodiscard]] double seconds(int threads, int ranks) const;

  int workers = 1;     // for which the merging is laid out, alike on all ranks
  Index listed;        // how many candidates a search finds for a small cluster
  Index entries;       // how many all lists may hold
  Index least_matrix;  // so few clusters always take the matrix; 1 if there is none
  Index most_matrix;

 private:
  [[nodiscard]] double pair_seconds() const;

  Criterion criterion_;
  Index sites_;
  Index columns_;
};

}  // namespace trivet::linkage
