// Finds every open cluster that may merge with a given one under max_diameter, by scanning them all.
//
// One site of each cluster, its probe, is packed into SIMD tiles. A probe that lies too far from one of a few
// sites of the given cluster, its witnesses, is ruled out. The few clusters that are left are tested in full.
#pragma once

#include <optional>

#include "plugins/lib/distance/exact_tiles.hpp"
#include "plugins/single_linkage/clusters.hpp"

namespace trivet::single_linkage {

// The least pair between two clusters.
struct Link {
  Edge edge;
  std::int32_t site;
  std::int32_t other;

  bool operator<(const Link& link) const { return link.edge < edge; }  // the least is a heap's top
};

// Tests some sites against whole clusters, and counts the pairs that this takes.
class LinkFinder {
 public:
  LinkFinder(const Clusters& clusters, std::vector<std::int32_t> sites, Index most_pairs)
      : clusters_(clusters), sites_(std::move(sites)), pairs_left_(most_pairs) {}

  // Nothing if some pair is too wide, or if the pairs are used up.
  std::optional<Link> link_to(std::int32_t other_root);
  [[nodiscard]] bool is_used_up() const { return pairs_left_ < 0; }

 private:
  const Clusters& clusters_;
  std::vector<std::int32_t> sites_;
  Index pairs_left_;
};

struct CandidateRequest {
  std::int32_t root;
  Index most_links;  // the scan gives up beyond either
  Index most_pairs;
};

class MergeCandidates {
 public:
  // It serves as long as the clusters do, and is slowed by those that have merged or closed since.
  MergeCandidates(const Call& call, const Clusters& clusters);

  [[nodiscard]] bool is_outdated() const;
  // The links of each request in turn, each from a site of its cluster. One with no `other` says it gave up.
  [[nodiscard]] std::vector<Link> find(std::span<const CandidateRequest> requests) const;

 private:
  class Scan;

  void measure_tiles();
  [[nodiscard]] std::span<const std::int32_t> probes_of(Index tile) const;
  void scan_together(std::span<const CandidateRequest> requests, std::vector<Link>& links) const;
  void visit_tile(Index tile, std::span<Scan* const> scans) const;

  Call call_;
  const Clusters& clusters_;
  std::vector<std::int32_t> roots_;   // ascending, so that near ones share a tile
  std::vector<std::int32_t> probes_;  // a site of each
  kernels::ExactTiles tiles_;         // of the probes
  std::optional<kernels::ExactTiles> centres_;
  std::vector<double> reaches_;  // a site farther from a tile's centre is too far from all of its probes
};

}  // namespace trivet::single_linkage
