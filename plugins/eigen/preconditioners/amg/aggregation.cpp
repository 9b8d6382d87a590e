#include "plugins/eigen/preconditioners/amg/aggregation.hpp"

#include <algorithm>
#include <numeric>

namespace trivet::eigen::amg {
namespace {

constexpr std::int32_t kFree = -1;

// The squared Frobenius norm of each strong block, and zero for weak and diagonal ones.
RawVector<float> strengths(const Device& device, const BlockMatrix& matrix, float strong_share) {
  RawVector<float> strength(matrix.blocks());
  const int cells = matrix.height * matrix.width;
  for_each_index(device, matrix.rows, [&](Index row) {
    float largest = 0;
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      const float* block = matrix.block(at);
      strength[at] = matrix.indices[at] == row ? 0 : std::inner_product(block, block + cells, block, 0.0F);
      largest = std::max(largest, strength[at]);
    }
    const float least = strong_share * strong_share * largest;
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      strength[at] = strength[at] >= least ? strength[at] : 0;
    }
  });
  return strength;
}

struct Labels {
  std::int32_t count = 0;
  std::vector<std::int32_t> of_node;
};

// Makes an aggregate of each node that, with all its strong neighbours, is still free. Ghosts stay free.
Labels seed_aggregates(const BlockMatrix& matrix, const RawVector<float>& strength) {
  Labels seeds{0, std::vector<std::int32_t>(matrix.columns, kFree)};
  for (Index row = 0; row < matrix.rows; ++row) {
    bool free = seeds.of_node[row] == kFree;
    bool linked = false;
    for (Index at = matrix.offsets[row]; free && at < matrix.offsets[row + 1]; ++at) {
      if (strength[at] == 0) continue;
      linked = true;
      free = seeds.of_node[matrix.indices[at]] == kFree;
    }
    if (!free || !linked) continue;
    seeds.of_node[row] = seeds.count;
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      if (strength[at] > 0 && matrix.indices[at] < matrix.rows)
        seeds.of_node[matrix.indices[at]] = seeds.count;
    }
    ++seeds.count;
  }
  return seeds;
}

// A node that is still free was refused for a strong neighbour in a seed. It joins the strongest such.
Labels join_seeds(const Device& device, const BlockMatrix& matrix, const RawVector<float>& strength,
                  const Labels& seeds) {
  Labels labels = seeds;
  for_each_index(device, matrix.rows, [&](Index row) {
    if (seeds.of_node[row] != kFree) return;
    float strongest = 0;
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      if (strength[at] > strongest && seeds.of_node[matrix.indices[at]] != kFree) {
        strongest = strength[at];
        labels.of_node[row] = seeds.of_node[matrix.indices[at]];
      }
    }
  });
  return labels;
}

Aggregates grouped(const Labels& labels) {
  Aggregates aggregates{RawVector<Index>(labels.count + 1, 0)};
  for (const std::int32_t label : labels.of_node) {
    if (label != kFree) ++aggregates.offsets[label];
  }
  std::partial_sum(aggregates.offsets.begin(), aggregates.offsets.end(), aggregates.offsets.begin());
  aggregates.members.resize(aggregates.offsets.back());
  // Each offset stands at its aggregate's end, and steps back to its beginning.
  for (auto node = static_cast<std::int32_t>(labels.of_node.size()); node-- > 0;) {
    if (labels.of_node[node] != kFree) aggregates.members[--aggregates.offsets[labels.of_node[node]]] = node;
  }
  return aggregates;
}

}  // namespace

Aggregates aggregate(const Device& device, const BlockMatrix& matrix, float strong_share) {
  const RawVector<float> strength = strengths(device, matrix, strong_share);
  return grouped(join_seeds(device, matrix, strength, seed_aggregates(matrix, strength)));
}

// The largest matrix of the set-up is R A, whose row has a block for each node within two steps of an
// aggregate. A hub that makes it much larger than A is two steps from so many aggregates that a sample sees
// it.
bool smoothing_stays_sparse(const BlockMatrix& matrix, const Aggregates& aggregates) {
  constexpr Index kSamples = 64;
  constexpr Index kMostGrowth = 3;  // it is 1.5 for the 7-point Laplacian, and less for finite elements
  constexpr Index kAlwaysAffordable = 100'000;  // blocks: about a millisecond
  if (aggregates.count() == 0) return true;
  const Index samples = std::min(kSamples, aggregates.count());
  // No step is seen from a ghost, so the budget shrinks by their share.
  const Index budget = (kMostGrowth * matrix.blocks() + kAlwaysAffordable) * samples / aggregates.count() *
                       matrix.rows / matrix.columns;
  std::vector<std::int8_t> last_sample(matrix.columns, -1);
  Index total = 0;
  for (std::int8_t sample = 0; sample < samples && total <= budget; ++sample) {
    const auto members = aggregates.members_of((2 * sample + 1) * aggregates.count() / (2 * samples));
    std::vector<std::int32_t> reached(members.begin(), members.end());
    for (const std::int32_t node : reached) last_sample[node] = sample;
    std::size_t next = 0;
    for (int step = 0; step < 2; ++step) {
      for (const std::size_t end = reached.size(); next < end; ++next) {
        if (reached[next] >= matrix.rows) continue;
        for (Index at = matrix.offsets[reached[next]]; at < matrix.offsets[reached[next] + 1]; ++at) {
          if (last_sample[matrix.indices[at]] != sample) reached.push_back(matrix.indices[at]);
          last_sample[matrix.indices[at]] = sample;
        }
      }
    }
    total += std::ssize(reached);
  }
  return total <= budget;
}

}  // namespace trivet::eigen::amg
