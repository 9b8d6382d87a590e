#include "plugins/hdbscan/memberships.hpp"

#include <cmath>

#include "plugins/lib/base/collect.hpp"
#include "plugins/lib/search/queries.hpp"

namespace trivet::hdbscan {
namespace {

using Exemplars = std::vector<std::vector<std::int32_t>>;  // the rows of each label

constexpr Index kCellsInTask = 1 << 14;

Exemplars exemplars_of(const Selection& selection) {
  const CondensedTree& tree = selection.tree();
  Exemplars exemplars(selection.chosen().size());
  for (std::int32_t row = 0; row < std::ssize(tree.rows()); ++row) {
    const auto [distance, cluster] = tree.rows()[row];
    const std::int32_t label = selection.label_around(cluster);
    if (label != kNoise && !tree[cluster].splits && distance == tree[cluster].death)
      exemplars[label].push_back(row);
  }
  return exemplars;
}

// These two write the distances from this rank's rows to each cluster's nearest exemplar.
void search_for_exemplars(const Call& call, const kernels::SearchEngine& engine,
                          const kernels::Points& points, const Exemplars& exemplars,
                          const kernels::Points& queries, std::span<double> cells) {
  const Index clusters = std::ssize(exemplars);
  const Range mine = call.communicator().share(queries.rows());
  RawVector<Index> nearest(mine.size());
  RawVector<double> distances(mine.size());
  for (Index label = 0; label < clusters; ++label) {
    const kernels::Stage stage{"memberships", label * mine.size(), clusters * mine.size()};
    engine.index(call, points.select(exemplars[label]), kernels::queries_per_rank(call, queries.rows()))
        ->nearest_rows(call, {&queries, mine, 1, stage}, nearest, distances);
    kernels::for_all(call.device(), mine.size(),
                     [&](Index i) { cells[(mine.begin + i) * clusters + label] = distances[i]; });
  }
}

void look_up_exemplars(const Call& call, const kernels::PairDistances& given, const Exemplars& exemplars,
                       std::span<double> cells) {
  const Index clusters = std::ssize(exemplars);
  const Range mine = call.communicator().share(given.size());
  constexpr Index kRowsInTask = 64;
  call.device().for_ranges(mine.size(), kRowsInTask, [&](Range range, int /*worker*/) {
    call.check_stop();
    std::vector<double> distances;
    for (Index label = 0; label < clusters; ++label) {
      distances.resize(exemplars[label].size());
      for (Index row = mine.begin + range.begin; row < mine.begin + range.end; ++row) {
        given.reduced_distances(row, exemplars[label], distances.data());
        cells[row * clusters + label] = std::ranges::min(distances);
      }
    }
  });
}

// The chosen clusters in the order of a walk through the tree, so that those below any cluster are adjacent.
class ChosenOrder {
 public:
  explicit ChosenOrder(const Selection& selection)
      : selection_(selection), below_(selection.tree().clusters()), labels_(selection.chosen().size()) {
    const CondensedTree& tree = selection.tree();
    for (const std::int32_t cluster : selection.chosen())
      below_[cluster] = {.count = 1, .death = tree[cluster].death};
    for (std::int32_t cluster = tree.clusters() - 1; cluster > kRoot; --cluster) {
      Chosen& parent = below_[tree[cluster].parent];
      parent.count += below_[cluster].count;
      parent.death = std::max(parent.death, below_[cluster].death);
    }
    std::vector<std::int32_t> placed(tree.clusters());
    for (std::int32_t cluster = kRoot + 1; cluster < tree.clusters(); ++cluster) {
      const std::int32_t parent = tree[cluster].parent;
      below_[cluster].first = below_[parent].first + placed[parent];
      placed[parent] += below_[cluster].count;
    }
    for (std::int32_t label = 0; label < std::ssize(labels_); ++label)
      labels_[below_[selection.chosen()[label]].first] = label;
  }

  // Turns a row's distances to the nearest exemplars into its shares.
  void weigh(Departure at, std::span<double> cells) const {
    const double nearest = std::ranges::min(cells);
    for (double& cell : cells) cell = capped_ratio(nearest, cell);
    const double in_any = weigh_by_parting(at, cells);
    kernels::ExactSum total;  // the labels' order follows that of the rows, and must not matter
    for (const double cell : cells) total += cell;
    const double scale = in_any / total.rounded();
    for (double& cell : cells) cell *= scale;
  }

 private:
  struct Chosen {
    std::int32_t first = 0;
    std::int32_t count = 0;
    double death = 0;  // of the first to die
  };

  // Climbs to the root, and meets at each ancestor the clusters that part from the row there. Returns the
  // row's probability of being in any cluster.
  [[nodiscard]] double weigh_by_parting(Departure at, std::span<double> cells) const {
    const CondensedTree& tree = selection_.tree();
    const double own_death = tree.lambda(tree[at.cluster].death);
    const std::int32_t label = selection_.label_around(at.cluster);
    std::int32_t cluster = label != kNoise ? selection_.chosen()[label] : at.cluster;
    double parting = tree.lambda(at.distance);
    double in_any = 0;
    for (Chosen met{.first = below_[cluster].first}; met.count < std::ssize(cells);
         cluster = tree[cluster].parent) {
      const Chosen all = below_[cluster];
      if (met.count == 0) in_any = capped_ratio(parting, tree.lambda(all.death));
      const double weight = std::exp(std::exp(-1 / capped_ratio(parting, own_death)));
      for (Index i = all.first; i < met.first; ++i) cells[labels_[i]] *= weight;
      for (Index i = met.first + met.count; i < all.first + all.count; ++i) cells[labels_[i]] *= weight;
      met = all;
      parting = tree.lambda(tree[cluster].birth);
    }
    return in_any;
  }

  const Selection& selection_;
  std::vector<Chosen> below_;  // each cluster, or in it
  std::vector<std::int32_t> labels_;
};

}  // namespace

void find_memberships(const Call& call, const kernels::SearchEngine& engine, const Selection& selection,
                      const kernels::PairDistances& pairs, const std::optional<kernels::Points>& queries,
                      std::span<const Departure> departures, std::span<double> shares) {
  const Index clusters = std::ssize(selection.chosen());
  if (clusters == 0) return;
  if (const std::optional<kernels::Points>& points = pairs.points()) {
    search_for_exemplars(call, engine, *points, exemplars_of(selection), queries ? *queries : *points,
                         shares);
  } else {
    look_up_exemplars(call, pairs, exemplars_of(selection), shares);
  }
  const ChosenOrder order(selection);
  const Range mine = call.communicator().share(std::ssize(departures));
  call.device().for_ranges(mine.size(), kCellsInTask / clusters + 1, [&](Range range, int /*worker*/) {
    call.check_stop();
    for (Index row = mine.begin + range.begin; row < mine.begin + range.end; ++row)
      order.weigh(departures[row], shares.subspan(row * clusters, clusters));
  });
  call.communicator().complete(shares, clusters);
}

}  // namespace trivet::hdbscan
