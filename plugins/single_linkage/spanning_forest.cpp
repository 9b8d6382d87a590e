// Boruvka's method: in each round, components join along their least outgoing edges.
//
// One search gives every site a short list of neighbours. A site's lead is the first of them outside its
// component, and a component's best edge is the least lead of its sites. A site whose list has run out still
// knows that no outside site is nearer than the list's end. Only if that bound does not exceed the best edge
// is the edge in doubt, and the site searches again.
#include "plugins/single_linkage/spanning_forest.hpp"

#include <atomic>
#include <cmath>

#include "plugins/kernels/random.hpp"
#include "plugins/single_linkage/collect.hpp"

namespace trivet::single_linkage {
namespace {

using SiteList = std::vector<std::int32_t>;

constexpr std::int32_t kNone = -1;
constexpr std::int32_t kRunOut = -1;  // as a lead: there is only a bound
constexpr std::int32_t kAlone = -2;   // as a lead: no outside site is within the limit

// An edge more than this many times the end of a site's list is far from it: nothing suggests that the site
// has as good a one.
constexpr double kFar = 4;
// A site that searches nearby looks this much farther than it must, which settles it for the next rounds too.
constexpr double kReach = 2;

template <class T>
T load(T& shared) {
  return std::atomic_ref(shared).load(std::memory_order_relaxed);
}
template <class T>
void store(T& shared, T value) {
  std::atomic_ref(shared).store(value, std::memory_order_relaxed);
}

// A component is named by one of its sites, its root.
class Forest {
 public:
  Forest(const Call& call, const Sites& sites, Index k, double widest)
      : call_(call),
        device_(call.device()),
        sites_(sites),
        widest_(widest),
        lists_(sites.nearest_of_all(k, widest)) {
    for_all(device_, count_, [&](std::int32_t site) {
      component_[site] = roots_[site] = site;
      best_[site] = kNone;
      in_doubt_[site] = used_[site] = 0;
      lead_gap_[site] = 0;
      advance(site);
    });
  }

  // Appends the edges between sites to `edges`, which has the capacity.
  void grow(Edges& edges) {
    while (roots_.size() > 1) {
      call_.progress("merging", static_cast<double>(count_ - std::ssize(roots_)),
                     static_cast<double>(count_ - 1));
      for_all(device_, count_, [&](std::int32_t site) {
        if (lead_[site] >= 0 && component_[lead_[site]] == component_[site]) advance(site);
        offer_lead(site);
      });
      const SiteList doubters = find_doubters();
      if (!doubters.empty() && most_are_in_doubt()) settle(doubters);
      if (!join(edges)) return;
    }
  }

 private:
  void advance(std::int32_t site) {
    const Index list = site * lists_.k;
    for (Index place = used_[site]; place < lists_.k; ++place) {
      const std::int32_t other = lists_.sites[list + place];
      // The first entry is taken untested: other workers are then still numbering the components.
      if (other >= 0 && place > 0 && component_[other] == component_[site]) continue;
      used_[site] = static_cast<std::uint8_t>(place + 1);
      lead_[site] = other >= 0 ? other : kAlone;
      lead_gap_[site] = lists_.gaps[list + place];
      return;
    }
    used_[site] = static_cast<std::uint8_t>(lists_.k);
    lead_[site] = kRunOut;
    lead_gap_[site] = std::max(lead_gap_[site], list_end(site));
  }

  [[nodiscard]] Edge lead_edge(std::int32_t site) const {
    return sites_.edge(site, lead_[site], lead_gap_[site]);
  }

  void offer_lead(std::int32_t site) {
    if (lead_[site] < 0) return;
    const auto beats = [&](std::int32_t rival) {
      if (lead_gap_[site] != lead_gap_[rival]) return lead_gap_[site] < lead_gap_[rival];
      return lead_edge(site) < lead_edge(rival);
    };
    const std::atomic_ref best(best_[component_[site]]);
    std::int32_t rival = best.load(std::memory_order_acquire);
    while ((rival == kNone || beats(rival)) && !best.compare_exchange_weak(rival, site)) {
    }
  }

  // No wider edge can be the least one that leaves this site's component.
  [[nodiscard]] double gap_to_beat(std::int32_t site) const {
    const std::int32_t best = best_[component_[site]];
    return best == kNone ? widest_ : lead_gap_[best];
  }
  [[nodiscard]] bool doubts(std::int32_t site) const {
    return lead_[site] == kRunOut && lead_gap_[site] <= gap_to_beat(site);
  }
  [[nodiscard]] double list_end(std::int32_t site) const { return lists_.gaps[(site + 1) * lists_.k - 1]; }
  [[nodiscard]] bool is_far(std::int32_t site) const { return gap_to_beat(site) > kFar * list_end(site); }
  [[nodiscard]] bool is_sure(std::int32_t root) const { return best_[root] != kNone && in_doubt_[root] == 0; }

  SiteList find_doubters() {
    return collect<std::int32_t>(device_, count_, [&](std::int32_t site, SiteList& doubters) {
      if (!doubts(site)) return;
      doubters.push_back(site);
      if (load(in_doubt_[component_[site]]) == 0) store<std::uint8_t>(in_doubt_[component_[site]], 1);
    });
  }

  // Searching waits while the sure components make good progress alone: later searches reach farther.
  [[nodiscard]] bool most_are_in_doubt() const {
    std::atomic<Index> excess = 0;
    device_.for_ranges(std::ssize(roots_), kLightGrain, [&](Range range, int /*worker*/) {
      Index part = 0;
      for (Index i = range.begin; i < range.end; ++i) {
        part += in_doubt_[roots_[i]] - static_cast<Index>(is_sure(roots_[i]));
      }
      excess += part;
    });
    return excess >= 0;
  }

  // The component with the most doubters, judged from a sample.
  [[nodiscard]] std::int32_t most_doubted(const SiteList& doubters) const {
    constexpr std::size_t kSample = 256;
    SiteList sample;
    for (std::size_t i = 0; i < doubters.size(); i += doubters.size() / kSample + 1) {
      sample.push_back(component_[doubters[i]]);
    }
    return std::ranges::max(sample, {}, [&](std::int32_t root) { return std::ranges::count(sample, root); });
  }

  // Makes every component sure but one, which may wait for the others to join it. It is often most sites.
  void settle(const SiteList& doubters) {
    const std::int32_t waiting = most_doubted(doubters);
    const auto those = [&](const auto& is_wanted) {
      return collect<std::int32_t>(device_, std::ssize(doubters), [&](std::int32_t i, SiteList& chosen) {
        const std::int32_t site = doubters[i];
        if (component_[site] != waiting && doubts(site) && is_wanted(site)) chosen.push_back(site);
      });
    };
    // Where a component knows no near edge, a few scouts find a good one, which then prunes the others'
    // searches.
    constexpr std::size_t kLeastScouts = 4;
    for (const Index one_in : {1024, 32}) {
      const SiteList scouts =
          those([&](std::int32_t site) { return is_far(site) && kernels::Random(site).below(one_in) == 0; });
      if (scouts.size() >= kLeastScouts) search(scouts);
    }
    search(those([](std::int32_t /*site*/) { return true; }));
    for_all(device_, std::ssize(roots_),
            [&](std::int32_t i) { in_doubt_[roots_[i]] = static_cast<std::uint8_t>(roots_[i] == waiting); });
  }

  void search(const SiteList& queries) {
    RawVector<double> limits(queries.size());
    for_all(device_, std::ssize(queries), [&](std::int32_t q) {
      limits[q] = std::min(widest_, gap_to_beat(queries[q]) * (is_far(queries[q]) ? 1 : kReach));
    });
    const NeighborLists found = sites_.nearest(
        {.sites = queries, .k = 1, .limits = limits, .partners = {.group = component_.data()}});
    for_all(device_, std::ssize(queries), [&](std::int32_t q) {
      const std::int32_t site = queries[q];
      if (found.sites[q] >= 0) {
        lead_[site] = found.sites[q];
        lead_gap_[site] = found.gaps[q];
        offer_lead(site);
      } else {
        lead_[site] = limits[q] < widest_ ? kRunOut : kAlone;
        lead_gap_[site] = std::nextafter(limits[q], kInfinity);
      }
    });
  }

  // The component that this one joins, or itself. Of two that choose each other, the lower one stays.
  [[nodiscard]] std::int32_t parent_of(std::int32_t root) const {
    if (!is_sure(root)) return root;
    const std::int32_t other = component_[lead_[best_[root]]];
    const bool mutual = is_sure(other) && component_[lead_[best_[other]]] == root;
    return mutual && root < other ? root : other;
  }

  // Other workers shorten the same paths meanwhile; every value that they store is an ancestor.
  std::int32_t find_root(std::int32_t root) {
    for (std::int32_t parent = load(parent_[root]); parent != root; parent = load(parent_[root])) {
      const std::int32_t grandparent = load(parent_[parent]);
      if (grandparent == parent) return parent;
      store(parent_[root], grandparent);
      root = grandparent;
    }
    return root;
  }

  // Joins each sure component along its best edge. False if there was none.
  bool join(Edges& edges) {
    const Index before = std::ssize(edges);
    std::atomic<Index> joined = 0;
    std::atomic<Index> stayed = 0;
    RawVector<std::int32_t> staying(roots_.size());
    edges.resize(before + roots_.size() - 1);
    device_.for_ranges(std::ssize(roots_), kLightGrain, [&](Range range, int /*worker*/) {
      const auto roots = std::span(roots_).subspan(range.begin, range.size());
      Index leaving = 0;
      for (const std::int32_t root : roots) {
        parent_[root] = parent_of(root);
        leaving += static_cast<Index>(parent_[root] != root);
      }
      Index edge = before + joined.fetch_add(leaving);
      Index place = stayed.fetch_add(range.size() - leaving);
      for (const std::int32_t root : roots) {
        if (parent_[root] == root) {
          staying[place++] = root;
        } else {
          edges[edge++] = lead_edge(best_[root]);
        }
      }
    });
    edges.resize(before + joined);
    staying.resize(stayed);
    roots_ = std::move(staying);
    for_all(device_, count_, [&](std::int32_t site) { component_[site] = find_root(component_[site]); });
    for_all(device_, std::ssize(roots_), [&](std::int32_t i) {
      best_[roots_[i]] = kNone;
      in_doubt_[roots_[i]] = 0;
    });
    return joined > 0;
  }

  const Call& call_;
  Device device_;
  const Sites& sites_;
  double widest_;
  NeighborLists lists_;
  Index count_ = sites_.size();
  RawVector<std::int32_t> roots_ = RawVector<std::int32_t>(count_);  // in no fixed order

  // For each site:
  RawVector<std::int32_t> component_ = RawVector<std::int32_t>(count_);
  RawVector<std::int32_t> lead_ = RawVector<std::int32_t>(count_);
  RawVector<double> lead_gap_ = RawVector<double>(count_);          // or the bound
  RawVector<std::uint8_t> used_ = RawVector<std::uint8_t>(count_);  // entries of its list

  // For each root:
  RawVector<std::int32_t> best_ = RawVector<std::int32_t>(count_);  // the site with the least lead
  RawVector<std::uint8_t> in_doubt_ = RawVector<std::uint8_t>(count_);
  RawVector<std::int32_t> parent_ = RawVector<std::int32_t>(count_);
};

// Equal rows are joined before anything else, each to the lowest of them.
void join_equal_rows(const Device& device, const Sites& sites, Edges& edges) {
  const std::span<const std::int32_t> row_sites = sites.row_sites();
  if (std::ssize(row_sites) == sites.size()) return;
  const auto copies = collect<Edge>(device, std::ssize(row_sites), [&](std::int32_t row, auto& found) {
    if (const std::int32_t lowest = sites.rows()[row_sites[row]]; lowest != row)
      found.push_back({0, lowest, row});
  });
  edges.insert(edges.end(), copies.begin(), copies.end());
}

}  // namespace

// In the plane, many small components close on themselves unless their lists are longer.
Index first_neighbors(Index columns) { return columns > 0 && columns <= 4 ? 6 : 4; }

Edges spanning_forest(const Call& call, const kernels::Pairs& pairs, const kernels::SearchEngine& engine,
                      double widest) {
  const Sites sites(call, pairs, engine);
  const Phase phase(call, "merge");
  Edges edges;
  edges.reserve(pairs.size());
  join_equal_rows(call.device(), sites, edges);
  Forest(call, sites, first_neighbors(pairs.columns()), widest).grow(edges);
  return edges;
}

}  // namespace trivet::single_linkage
