#include "tests/plugins/hdbscan/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

namespace trivet::tests {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();
using Members = std::vector<int>;  // ascending
using Exact = __float128;          // 113 bits hold the tests' sums exactly

double ranked(std::vector<double> values, std::int64_t rank) {
  std::ranges::sort(values);
  return values[rank - 1];
}

// Floyd and Warshall's method, for the path whose heaviest edge is lightest.
Rows joins_of(Rows joins) {
  for (std::size_t via = 0; via < joins.size(); ++via) {
    for (std::vector<double>& from : joins) {
      for (std::size_t to = 0; to < joins.size(); ++to)
        from[to] = std::min(from[to], std::max(from[via], joins[via][to]));
    }
  }
  return joins;
}

// Prim's method.
double spanning_weight(const Rows& weights) {
  std::map<std::size_t, double> outside;
  for (std::size_t row = 0; row < weights.size(); ++row) outside[row] = kEndless;
  Exact total = 0;
  while (!outside.empty()) {
    const auto [row, weight] =
        *std::ranges::min_element(outside, {}, [](auto entry) { return entry.second; });
    outside.erase(row);
    if (weight < kEndless) total += weight;
    for (auto& [other, least] : outside) least = std::min(least, weights[row][other]);
  }
  return static_cast<double>(total);
}

struct Node {
  int parent;
  Members members;
  double birth;
  double death = 0;
  std::size_t last_size = 0;
  std::vector<int> children;
  Exact stability = 0;
};

struct Place {
  int node;
  double distance;
};

class Tree {
 public:
  Tree(const Rows& joins, const HdbscanSettings& settings)
      : joins_(joins), settings_(settings), places_(joins.size()) {
    for (const std::vector<double>& row : joins) {
      for (const double join : row) least_ = join > 0 ? std::min(least_, join) : least_;
    }
    if (least_ == kEndless) least_ = 1;
    Members all(joins.size());
    std::iota(all.begin(), all.end(), 0);
    grow(-1, all, kEndless);
    choose();
  }

  [[nodiscard]] const std::vector<Place>& places() const { return places_; }
  [[nodiscard]] double clusters() const { return static_cast<double>(chosen_.size()); }

  [[nodiscard]] Place place_query(const std::vector<double>& distances,
                                  const std::vector<double>& cores) const {
    const double core = ranked(distances, settings_.min_samples);
    std::map<std::array<double, 3>, std::vector<int>> by_rank;
    for (std::size_t row = 0; row < distances.size(); ++row) {
      const double reach = std::max({core, cores[row], distances[row]});
      int node = places_[row].node;
      while (node != 0 && nodes_[node].birth <= reach) node = nodes_[node].parent;
      by_rank[{reach, distances[row], std::max(reach, places_[row].distance)}].push_back(node);
    }
    const auto& [rank, tied] = *by_rank.begin();
    int node = tied.front();
    while (!std::ranges::all_of(tied, [&](int other) { return holds(node, other); }))
      node = nodes_[node].parent;
    return {node, std::max(rank[2], nodes_[node].death)};
  }

  void append(Place at, const std::vector<double>& distances, Placements& to) const {
    const auto around = std::ranges::find_if(chosen_, [&](int node) { return holds(node, at.node); });
    const bool noise = around == chosen_.end() || (*around == 0 && at.distance > root_reach());
    to.labels.push_back(noise ? -1 : static_cast<double>(around - chosen_.begin()));
    to.probabilities.push_back(noise ? 0 : up_to_one(lambda(at.distance), lambda(nodes_[*around].death)));
    double peak = 0;
    for (const int row : nodes_[at.node].members) peak = std::max(peak, lambda(places_[row].distance));
    to.outlier_scores.push_back(peak == 0 ? 0 : (peak - lambda(at.distance)) / peak);
    for (const double share : memberships(at, distances)) to.memberships.push_back(share);
  }

  [[nodiscard]] std::vector<CondensedLine> condensed() const {
    std::vector<CondensedLine> lines;
    const auto size = [&](int node) { return static_cast<double>(nodes_[node].members.size()); };
    for (const Place& at : places_)
      lines.push_back({static_cast<double>(lines.size()), 1, size(at.node), lambda(at.distance), -1, 0});
    for (int node = 1; node < std::ssize(nodes_); ++node) {
      const auto chosen = std::ranges::find(chosen_, node);
      lines.push_back({static_cast<double>(nodes_[node].members.front()), size(node),
                       size(nodes_[node].parent), lambda(nodes_[node].birth),
                       chosen == chosen_.end() ? -1 : static_cast<double>(chosen - chosen_.begin()),
                       static_cast<double>(nodes_[node].stability)});
    }
    std::ranges::sort(lines);
    return lines;
  }

 private:
  [[nodiscard]] double lambda(double distance) const { return 1 / std::max(distance, least_); }
  static double up_to_one(double part, double whole) { return part >= whole ? 1 : part / whole; }
  [[nodiscard]] double root_reach() const {
    return settings_.selection_distance > 0 ? settings_.selection_distance : nodes_[0].death;
  }
  [[nodiscard]] bool holds(int outer, int inner) const {
    return std::ranges::includes(nodes_[outer].members, nodes_[inner].members);
  }

  // Removes every edge of the greatest weight, again and again, until the cluster splits or vanishes.
  int grow(int parent, const Members& members, double birth) {
    const int node = static_cast<int>(nodes_.size());
    nodes_.push_back({parent, members, birth});
    std::vector<Members> large{members};
    while (large.size() == 1) {
      const Members left = large.front();
      double height = 0;
      for (const int row : left) height = std::max(height, joins_[left.front()][row]);
      std::map<int, Members> parts;
      for (const int row : left) {
        const auto is_joined = [&](int other) { return other == row || joins_[row][other] < height; };
        parts[*std::ranges::find_if(left, is_joined)].push_back(row);
        places_[row] = {node, height};
      }
      nodes_[node].death = height;
      nodes_[node].last_size = left.size();
      large.clear();
      for (const auto& [first, part] : parts) {
        if (std::ssize(part) >= settings_.min_cluster_size) large.push_back(part);
      }
    }
    for (const int row : members) nodes_[node].stability += lambda(places_[row].distance) - lambda(birth);
    for (const Members& part : large) {
      const int child = grow(node, part, nodes_[node].death);
      nodes_[node].children.push_back(child);
    }
    return node;
  }

  [[nodiscard]] std::vector<int> best_in(int node) const {
    std::vector<int> below;
    for (const int child : nodes_[node].children) {
      for (const int best : best_in(child)) below.push_back(best);
    }
    if (settings_.leaf) return node != 0 && below.empty() ? std::vector{node} : below;
    Exact total = 0;
    for (const int best : below) total += nodes_[best].stability;
    const auto size =
        static_cast<std::int64_t>(node == 0 ? nodes_[0].last_size : nodes_[node].members.size());
    const bool allowed = size <= settings_.max_cluster_size && (node != 0 || settings_.allow_single_cluster);
    return allowed && nodes_[node].stability >= total ? std::vector{node} : below;
  }

  void choose() {
    for (int node : best_in(0)) {
      while (nodes_[node].birth < settings_.selection_distance &&
             (nodes_[node].parent != 0 || settings_.allow_single_cluster))
        node = nodes_[node].parent;
      if (std::ranges::count(chosen_, node) == 0) chosen_.push_back(node);
    }
    std::ranges::sort(chosen_, {}, [&](int node) { return nodes_[node].members.front(); });
    const auto is_reached = [&](Place at) { return at.distance <= root_reach(); };
    if (chosen_ == std::vector{0} && std::ranges::none_of(places_, is_reached)) chosen_.clear();
  }

  [[nodiscard]] std::vector<double> memberships(Place at, const std::vector<double>& distances) const {
    if (chosen_.empty()) return {};
    std::vector<double> nearest, shares;
    std::pair<double, double> last_parting{-kEndless,
                                           0};  // its distance negated, and the probability that it gives
    for (const int cluster : chosen_) {
      nearest.push_back(kEndless);
      for (const int row : nodes_[cluster].members) {
        const Node& own = nodes_[places_[row].node];
        if (own.children.empty() && places_[row].distance == own.death)
          nearest.back() = std::min(nearest.back(), distances[row]);
      }
      int common = at.node;
      while (!holds(common, cluster)) common = nodes_[common].parent;
      const double parting = common == at.node || common == cluster ? at.distance : nodes_[common].death;
      shares.push_back(std::exp(std::exp(-1 / up_to_one(lambda(parting), lambda(nodes_[at.node].death)))));
      last_parting =
          std::max(last_parting, {-parting, up_to_one(lambda(parting), lambda(nodes_[cluster].death))});
    }
    for (std::size_t j = 0; j < shares.size(); ++j)
      shares[j] *= up_to_one(std::ranges::min(nearest), nearest[j]);
    const double total = std::reduce(shares.begin(), shares.end());
    for (double& share : shares) share *= last_parting.second / total;
    return shares;
  }

  const Rows& joins_;
  HdbscanSettings settings_;
  double least_ = kEndless;
  std::vector<Node> nodes_;
  std::vector<Place> places_;
  std::vector<int> chosen_;
};

}  // namespace

ReferenceHdbscan reference_hdbscan(const Rows& distances, const Rows& from_queries,
                                   const HdbscanSettings& settings) {
  ReferenceHdbscan result;
  std::vector<double>& cores = result.core_distances;
  for (const std::vector<double>& row : distances) cores.push_back(ranked(row, settings.min_samples));
  Rows reachability = distances;
  for (std::size_t a = 0; a < distances.size(); ++a) {
    for (std::size_t b = 0; b < distances.size(); ++b)
      reachability[a][b] = a == b ? 0 : std::max({distances[a][b], cores[a], cores[b]});
  }
  result.weight = spanning_weight(reachability);
  result.joins = joins_of(reachability);

  const Tree tree(result.joins, settings);
  result.clusters = tree.clusters();
  result.condensed = tree.condensed();
  for (std::size_t row = 0; row < distances.size(); ++row)
    tree.append(tree.places()[row], distances[row], result.rows);
  for (const std::vector<double>& query : from_queries)
    tree.append(tree.place_query(query, cores), query, result.queries);
  return result;
}

}  // namespace trivet::tests
