// The least known edges that leave each site and each component of a growing forest.
#pragma once

#include "plugins/lib/hierarchy/sites.hpp"

namespace trivet::single_linkage {

// A site's nearest site in another component.
struct Lead {
  static constexpr std::int32_t kRunOut =
      -1;  // as `other`: it is unknown, and `reduced` is only a lower bound
  static constexpr std::int32_t kAlone =
      -2;  // as `other`: there is none within the greatest reduced distance

  double reduced;
  std::int32_t site;
  std::int32_t other;
};

// A rank keeps the leads of its own sites, at the places from 0 to own(), and knows every component's best.
// All ranks call the functions that are not const together.
class Leads {
 public:
  // Finds k neighbours of each own site. `component` is each site's root, which the caller keeps up to date.
  Leads(const Call& call, const Sites& sites, std::span<const std::int32_t> component, Index k,
        double widest);

  [[nodiscard]] Index own() const { return std::ssize(used_); }
  [[nodiscard]] const Lead& operator[](std::int32_t place) const { return leads_[place]; }
  [[nodiscard]] double list_end(std::int32_t place) const {
    return lists_.reduced[(place + 1) * lists_.k - 1];
  }
  // Null if no site of the component knows a lead.
  [[nodiscard]] const Lead* best(std::int32_t root) const {
    return best_[root] == kNone ? nullptr : &leads_[best_[root]];
  }
  [[nodiscard]] Edge edge(const Lead& lead) const { return sites_.edge(lead.site, lead.other, lead.reduced); }

  // Moves the leads out of their own components, and finds the best of each of these.
  void elect(std::span<const std::int32_t> roots);
  // Searches for the leads of ascending places, each as far as its limit, and improves the best ones.
  void search(std::span<const std::int32_t> places, std::span<const double> limits);

 private:
  static constexpr std::int32_t kNone = -1;

  void advance(std::int32_t place);
  void offer(std::int32_t place);
  void share(std::vector<Lead> best_here);

  Device device_;
  Communicator ranks_;
  const Sites& sites_;
  std::span<const std::int32_t> component_;
  double widest_;
  NeighborLists lists_{0, 0};
  RawVector<std::uint8_t> used_;  // entries of each list
  RawVector<Lead> leads_;         // after the own come those that the ranks have sent in this round
  RawVector<std::int32_t> best_;  // a place for each root
};

}  // namespace trivet::single_linkage
