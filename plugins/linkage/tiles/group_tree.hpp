// A kd-tree on the sketches of the groups' centroids, which tells a search the groups that it may skip.
//
// A node knows its least size, so that under Ward a large cluster looks far only where small ones lie. Given
// distances have no centroids, and a few groups do not repay a tree: then every query meets every leaf.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "plugins/lib/search/tiles/box_reach.hpp"
#include "plugins/linkage/links/kernels.hpp"

namespace trivet::linkage {

class GroupTree {
 public:
  // Takes a leaf's number, and the queries that reach it, by their places in the packet.
  using LeafVisitor = std::function<void(Index, std::span<const std::int32_t>)>;

  GroupTree(const Call& call, const Groups& groups);

  // The groups of each leaf, which has up to 64 members or else one group.
  [[nodiscard]] std::span<const std::span<const std::int32_t>> leaves() const { return leaves_; }
  // Near places are near in space.
  [[nodiscard]] std::int32_t place_of(Index group) const { return places_[group]; }
  [[nodiscard]] std::int32_t group_at(Index place) const { return order_[place]; }
  // What the centroids of two groups of rows tell of their distance, if they have any.
  [[nodiscard]] std::optional<double> least_distance(Index a, Index b) const;
  // Visits each leaf that may hold a group within a query's bound, which the visits may lower. There are at
  // most kPacketQueries, in order of their places.
  void walk(std::span<const std::int32_t> queries, const double* bounds, const LeafVisitor& visit) const;

 private:
  struct Node {
    kernels::KdNode split;
    kernels::SketchBox box;
    double least_size;
    double greatest_error;
    Index leaf;
  };
  class Walk;

  void sketch_centroids(const Call& call);
  void take_node(std::span<const kernels::KdNode> grown, Index from, Index at);

  const Groups& groups_;
  std::optional<kernels::SketchRule> rule_;  // empty if there are no nodes
  int width_ = 0;
  std::vector<Node> nodes_;
  std::vector<std::span<const std::int32_t>> leaves_;
  kernels::Buffer<kernels::SketchedRow> sketches_;  // by place; their rows are groups
  RawVector<std::int32_t> order_;                   // each place's group
  RawVector<std::int32_t> places_;                  // these three by group
  RawVector<double> from_centre_;
  RawVector<double> errors_;
  RawVector<double> centroids_;  // unless they are the items
};

}  // namespace trivet::linkage
