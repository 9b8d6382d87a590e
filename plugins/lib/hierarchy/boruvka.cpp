// Boruvka's method: in each round, components join along their least outgoing edges.
//
// One search gives every site a short list of neighbours. A site's lead is the first of them outside its
// component, and a component's best edge is the least lead of its sites. A site whose list has run out still
// knows that no outside site is nearer than the list's end. Only if that bound does not exceed the best edge
// is the edge in doubt, and the site searches again.
//
// Ranks divide the sites, with their lists and searches, and exchange best edges. All join the components.
#include "plugins/lib/hierarchy/boruvka.hpp"

#include <array>
#include <atomic>

#include "plugins/lib/base/collect.hpp"
#include "plugins/lib/hierarchy/outgoing_edges.hpp"

namespace trivet::single_linkage {
namespace {

using Places = std::vector<std::int32_t>;

template <class T>
T load(T& shared) {
  return std::atomic_ref(shared).load(std::memory_order_relaxed);
}
template <class T>
void store(T& shared, T value) {
  std::atomic_ref(shared).store(value, std::memory_order_relaxed);
}

// An edge more than this many times the end of a site's list is far from it: nothing suggests that the site
// has as good a one.
constexpr double kFar = 4;
// A site that searches nearby looks this much farther than it must, which settles it for the next rounds too.
constexpr double kReach = 2;

// A component is named by one of its sites, its root.
class Forest {
 public:
  Forest(const Call& call, const Sites& sites, Index k, double widest)
      : call_(call), sites_(sites), widest_(widest), leads_(call, sites, component_, k, widest) {
    for_all(device_, count_, [&](std::int32_t site) {
      component_[site] = roots_[site] = site;
      in_doubt_[site] = 0;
    });
  }

  // Appends the edges between sites to `edges`, which has the capacity.
  void grow(Edges& edges) {
    while (roots_.size() > 1) {
      call_.progress("merging", static_cast<double>(count_ - std::ssize(roots_)),
                     static_cast<double>(count_ - 1));
      leads_.elect(roots_);
      const Places doubters = find_doubters();
      if (most_are_in_doubt()) settle(doubters);
      if (!join(edges)) return;
    }
  }

 private:
  [[nodiscard]] std::int32_t root_at(std::int32_t place) const { return component_[leads_[place].site]; }
  // No wider edge can be the least one that leaves this site's component.
  [[nodiscard]] double reduced_to_beat(std::int32_t place) const {
    const Lead* best = leads_.best(root_at(place));
    return best == nullptr ? widest_ : best->reduced;
  }
  [[nodiscard]] bool doubts(std::int32_t place) const {
    return leads_[place].other == Lead::kRunOut && leads_[place].reduced <= reduced_to_beat(place);
  }
  [[nodiscard]] bool is_far(std::int32_t place) const {
    return reduced_to_beat(place) > kFar * leads_.list_end(place);
  }
  [[nodiscard]] bool is_sure(std::int32_t root) const {
    return leads_.best(root) != nullptr && in_doubt_[root] == 0;
  }

  Places find_doubters() {
    Places doubters = collect<std::int32_t>(device_, leads_.own(), [&](std::int32_t place, Places& found) {
      if (!doubts(place)) return;
      found.push_back(place);
      if (load(in_doubt_[root_at(place)]) == 0) store<std::uint8_t>(in_doubt_[root_at(place)], 1);
    });
    if (ranks_.ranks() == 1) return doubters;
    const auto doubted = [&](std::int32_t i, std::vector<std::int32_t>& found) {
      if (in_doubt_[roots_[i]] != 0) found.push_back(roots_[i]);
    };
    for (const std::int32_t root :
         ranks_.all_gather(collect<std::int32_t>(device_, std::ssize(roots_), doubted)))
      in_doubt_[root] = 1;
    return doubters;
  }

  // Searching waits while the sure components make good progress alone: later searches reach farther.
  [[nodiscard]] bool most_are_in_doubt() const {
    std::atomic<Index> doubted = 0;
    std::atomic<Index> sure = 0;
    device_.for_ranges(std::ssize(roots_), kLightGrain, [&](Range range, int /*worker*/) {
      const auto roots = std::span(roots_).subspan(range.begin, range.size());
      doubted += std::ranges::count_if(roots, [&](std::int32_t root) { return in_doubt_[root] != 0; });
      sure += std::ranges::count_if(roots, [&](std::int32_t root) { return is_sure(root); });
    });
    return doubted > 0 && doubted >= sure;
  }

  // The component with the most doubters, judged from a sample.
  [[nodiscard]] std::int32_t most_doubted(const Places& doubters) const {
    constexpr Index kSample = 256;
    Index all = std::ssize(doubters);
    ranks_.sum(std::span(&all, 1));
    std::vector<std::int32_t> sample;
    for (Index i = 0; i < std::ssize(doubters); i += all / kSample + 1)
      sample.push_back(root_at(doubters[i]));
    sample = ranks_.all_gather(std::move(sample));
    return std::ranges::max(sample, {}, [&](std::int32_t root) { return std::ranges::count(sample, root); });
  }

  // Makes every component sure but one, which may wait for the others to join it. It is often most sites.
  void settle(const Places& doubters) {
    const std::int32_t waiting = most_doubted(doubters);
    const auto those = [&](Index one_in, bool only_far) {
      return collect<std::int32_t>(
          device_, std::ssize(doubters) / one_in, [&](std::int32_t i, Places& chosen) {
            const std::int32_t place = doubters[i * one_in];
            if (root_at(place) != waiting && doubts(place) && (!only_far || is_far(place)))
              chosen.push_back(place);
          });
    };
    // Where a component knows no near edge, a few scouts find a good one, which then prunes the others'
    // searches.
    constexpr std::size_t kLeastScouts = 4;
    for (const Index one_in : {1024, 32}) {
      if (!sites_.limits_prune()) break;
      const Places scouts = those(one_in, true);
      search(scouts.size() * ranks_.ranks() >= kLeastScouts ? scouts : Places());
    }
    search(those(1, false));
    for_all(device_, std::ssize(roots_),
            [&](std::int32_t i) { in_doubt_[roots_[i]] = static_cast<std::uint8_t>(roots_[i] == waiting); });
  }

  void search(const Places& places) {
    RawVector<double> limits(places.size());
    for_all(device_, std::ssize(places), [&](std::int32_t q) {
      const double reach = reduced_to_beat(places[q]) * (is_far(places[q]) ? 1 : kReach);
      limits[q] = sites_.limits_prune() ? std::min(widest_, reach) : widest_;
    });
    leads_.search(places, limits);
  }

  // The component that this one joins, or itself. Of two that choose each other, the lower one stays.
  [[nodiscard]] std::int32_t parent_of(std::int32_t root) const {
    if (!is_sure(root)) return root;
    const std::int32_t other = component_[leads_.best(root)->other];
    if (!is_sure(other)) return other;
    return component_[leads_.best(other)->other] == root ? std::min(root, other) : other;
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

  void relabel() {
    for_all(device_, std::ssize(roots_),
            [&](std::int32_t i) { component_[roots_[i]] = find_root(roots_[i]); });
    if (std::ssize(roots_) == count_) return;
    for_all(device_, count_,
            [&](std::int32_t site) { store(component_[site], load(component_[load(component_[site])])); });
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
      // Whether a root stays is a coin toss, so they are sorted to the two ends with no branch.
      std::array<std::int32_t, kLightGrain> sorted;
      Index stay = 0;
      Index leave = range.size();
      for (const std::int32_t root : roots) {
        parent_[root] = parent_of(root);
        sorted[stay] = sorted[leave - 1] = root;
        stay += static_cast<Index>(parent_[root] == root);
        leave -= static_cast<Index>(parent_[root] != root);
      }
      std::copy_n(sorted.begin(), stay, staying.begin() + stayed.fetch_add(stay));
      Index edge = before + joined.fetch_add(range.size() - leave);
      for (Index i = leave; i < range.size(); ++i) edges[edge++] = leads_.edge(*leads_.best(sorted[i]));
    });
    edges.resize(before + joined);
    staying.resize(stayed);
    relabel();
    roots_ = std::move(staying);
    for_all(device_, std::ssize(roots_), [&](std::int32_t i) { in_doubt_[roots_[i]] = 0; });
    return joined > 0;
  }

  const Call& call_;
  const Sites& sites_;
  double widest_;
  Device device_ = call_.device();
  Communicator ranks_ = call_.communicator();
  Index count_ = sites_.size();
  RawVector<std::int32_t> roots_ = RawVector<std::int32_t>(count_);      // in no fixed order
  RawVector<std::int32_t> component_ = RawVector<std::int32_t>(count_);  // of each site
  Leads leads_;

  // For each root:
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

// In the plane, many small components close on themselves unless their lists are longer. With given
// distances a long list costs little more than a short one, and a further search reads the matrix again.
Index first_neighbors(Index columns) { return columns == 0 ? 12 : columns <= 4 ? 6 : 4; }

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
