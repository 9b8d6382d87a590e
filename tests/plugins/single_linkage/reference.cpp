#include "tests/plugins/single_linkage/reference.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace trivet::tests {
namespace {

// Clusters are named as the tree's nodes are.
struct Dendrogram {
  explicit Dendrogram(std::size_t rows) {
    for (std::size_t row = 0; row < rows; ++row) {
      node_of.push_back(row);
      members.push_back({row});
    }
  }

  void merge(std::size_t row, std::size_t other, double height) {
    const std::size_t left = std::min(node_of[row], node_of[other]);
    const std::size_t right = std::max(node_of[row], node_of[other]);
    std::vector<std::size_t> both = members[left];
    both.insert(both.end(), members[right].begin(), members[right].end());
    tree.insert(tree.end(), {static_cast<double>(left), static_cast<double>(right), height,
                             static_cast<double>(both.size())});
    for (const std::size_t member : both) node_of[member] = members.size();
    members.push_back(both);
  }

  std::vector<std::size_t> node_of;
  std::vector<std::vector<std::size_t>> members;
  std::vector<double> tree;
};

bool fit_together(const std::vector<std::size_t>& these, const std::vector<std::size_t>& those,
                  const PairTable& table, const LinkageLimits& limits) {
  if (std::ssize(these) + std::ssize(those) > limits.max_size) return false;
  for (const std::size_t a : these) {
    for (const std::size_t b : those) {
      if (table.distances[a * table.rows + b] > limits.max_diameter) return false;
    }
  }
  return true;
}

}  // namespace

ReferenceLinkage::ReferenceLinkage(PairTable table) : table_(std::move(table)) {
  for (std::size_t a = 0; a < table_.rows; ++a) {
    for (std::size_t b = a + 1; b < table_.rows; ++b) order_.push_back(a * table_.rows + b);
  }
  std::stable_sort(order_.begin(), order_.end(),
                   [&](std::size_t a, std::size_t b) { return table_.keys[a] < table_.keys[b]; });
}

double ReferenceLinkage::quantile(double share) const {
  return table_.distances[order_[static_cast<std::size_t>(share * static_cast<double>(order_.size() - 1))]];
}

Linkage ReferenceLinkage::under(const LinkageLimits& limits) const {
  Dendrogram dendrogram(table_.rows);
  const std::vector<std::size_t>& node_of = dendrogram.node_of;
  Linkage linkage{.clusters = static_cast<double>(table_.rows)};
  __float128 weight = 0;  // 113 bits hold these sums exactly
  const std::size_t nodes = 2 * table_.rows;
  std::vector<char> tried(nodes * nodes);  // a node's members never change
  for (const std::size_t pair : order_) {
    const double distance = table_.distances[pair];
    if (linkage.clusters <= static_cast<double>(limits.min_clusters) || distance > limits.max_distance) break;
    const std::size_t a = pair / table_.rows;
    const std::size_t b = pair % table_.rows;
    if (node_of[a] == node_of[b] || std::exchange(tried[node_of[a] * nodes + node_of[b]], 1) != 0) continue;
    if (!fit_together(dendrogram.members[node_of[a]], dendrogram.members[node_of[b]], table_, limits))
      continue;
    dendrogram.merge(a, b, distance);
    linkage.edges.insert(linkage.edges.end(), {static_cast<double>(a), static_cast<double>(b), distance});
    weight += distance;
    --linkage.clusters;
  }
  linkage.weight = static_cast<double>(weight);
  linkage.labels = by_first_appearance({node_of.begin(), node_of.end()});
  for (std::size_t row = 1; row < table_.rows; ++row) {
    if (node_of[row] != node_of[0]) dendrogram.merge(0, row, std::numeric_limits<double>::infinity());
  }
  linkage.tree = dendrogram.tree;
  const bool can_refuse =
      limits.max_size < std::ssize(node_of) || limits.max_diameter < LinkageLimits().max_diameter;
  if (limits.min_clusters > 1 && !can_refuse)
    linkage.tree = under({.max_distance = limits.max_distance}).tree;
  return linkage;
}

std::vector<double> by_first_appearance(const std::vector<double>& labels) {
  std::map<double, double> names;
  std::vector<double> renamed;
  for (const double label : labels) {
    renamed.push_back(names.try_emplace(label, static_cast<double>(names.size())).first->second);
  }
  return renamed;
}

}  // namespace trivet::tests
