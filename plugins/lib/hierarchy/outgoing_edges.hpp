// The least known edge that leaves each site, and each component, of a growing spanning forest.
//
// One search gives every site a short list of its nearest sites. Its outgoing edge is the least of them
// outside its component. Once the list has run out, all that is known is that no such edge is lighter than
// the last.
#pragma once

#include "plugins/lib/hierarchy/sites.hpp"

namespace trivet::hierarchy {

// The graph whose forest is wanted, and what is known of it at first.
struct ListedGraph {
  // For each of Sites::own_share(), at most 255 of its nearest sites: by reduced distance, or by weight.
  NeighborLists lists;
  double max_weight = kInfinity;
  const double* floors = nullptr;  // as in SiteFilter
};

// From a site to its nearest site in another component.
struct OutgoingEdge {
  static constexpr std::int32_t kUnknown = -1;  // as `other`: `weight` is only a lower bound
  static constexpr std::int32_t kNone = -2;     // as `other`: no edge is within the greatest weight

  double weight;
  std::int32_t site;
  std::int32_t other;
};

// A rank keeps the edges of its own sites, in the slots from 0 to own(), and knows every component's least.
// All ranks call find_least() and search() together.
class OutgoingEdges {
 public:
  // `component` is each site's root, which the caller keeps up to date.
  OutgoingEdges(const Call& call, const Sites& sites, std::span<const std::int32_t> component,
                ListedGraph graph);

  [[nodiscard]] Index own() const { return std::ssize(used_); }
  [[nodiscard]] const OutgoingEdge& operator[](std::int32_t slot) const { return outgoing_[slot]; }
  [[nodiscard]] double list_end(std::int32_t slot) const { return lists_.reduced[(slot + 1) * lists_.k - 1]; }
  // Null if no site of the component knows an outgoing edge.
  [[nodiscard]] const OutgoingEdge* least(std::int32_t root) const {
    return least_[root] == kNoSlot ? nullptr : &outgoing_[least_[root]];
  }
  [[nodiscard]] Edge edge(const OutgoingEdge& out) const {
    return sites_.edge(out.site, out.other, out.weight);
  }

  // Passes over the listed edges that now lie inside a component, and finds the least of each component.
  void find_least(std::span<const std::int32_t> roots);
  // Searches for the edges of ascending slots, each as far as its limit, and updates the components' least.
  void search(std::span<const std::int32_t> slots, std::span<const double> limits);
  // Raises the lower bounds of the sites of a scout's component among `slots`. A site's least outgoing weight
  // differs from another's by at most their distance, by the triangle inequality. So do their core distances.
  void spread_bound(std::int32_t scout, std::span<const std::int32_t> slots);

 private:
  static constexpr std::int32_t kNoSlot = -1;

  [[nodiscard]] OutgoingEdge least_with_floors(std::int32_t site, Range cells) const;
  void advance(std::int32_t slot);
  void offer(std::int32_t slot);
  void share(std::vector<OutgoingEdge> least_here);

  Device device_;
  Communicator ranks_;
  const Sites& sites_;
  std::span<const std::int32_t> component_;
  double max_weight_;
  const double* floors_;
  NeighborLists lists_;
  RawVector<std::uint8_t> used_;      // how many first entries of each list lie inside the component
  RawVector<OutgoingEdge> outgoing_;  // after the own come those that the ranks have sent in this round
  RawVector<std::int32_t> least_;     // a slot for each root
};

}  // namespace trivet::hierarchy
