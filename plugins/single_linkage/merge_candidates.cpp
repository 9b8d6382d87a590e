#include "plugins/single_linkage/merge_candidates.hpp"

#include <array>

namespace trivet::single_linkage {
namespace {

using kernels::kTileLanes;

// So many sites of a cluster are tested against every probe. Few probes pass them all and then fail.
constexpr std::size_t kMostWitnesses = 6;
// So many clusters go through the tiles together, and share the cost of fetching each.
constexpr Index kTogether = 16;

std::vector<std::int32_t> open_roots(const Device& device, const Clusters& clusters) {
  return collect<std::int32_t>(device, clusters.sites().size(), [&](std::int32_t site, auto& roots) {
    if (clusters.is_open_root(site)) roots.push_back(site);
  });
}

std::vector<std::int32_t> a_far_site_of_each(const Clusters& clusters, std::vector<std::int32_t> roots) {
  for (std::int32_t& root : roots) root = clusters.diameters().far_pair(root).first;
  return roots;
}

}  // namespace

std::optional<Link> LinkFinder::link_to(std::int32_t other_root) {
  const Diameters& diameters = clusters_.diameters();
  Link least{.edge = {.weight = kInfinity}};
  const bool fits = clusters_.members().all_of(other_root, [&](std::int32_t other) {
    return all_reduced(diameters.pairs(), other, sites_, [&](std::int32_t site, double reduced) {
      if (reduced <= least.edge.weight)
        least = std::max(least, {clusters_.sites().edge(site, other, reduced), site, other});
      return --pairs_left_ >= 0 && reduced <= diameters.max_diameter();
    });
  });
  return fits ? std::optional(least) : std::nullopt;
}

// One request, as it goes through the tiles.
class MergeCandidates::Scan {
 public:
  Scan(const Clusters& clusters, CandidateRequest request)
      : clusters_(clusters),
        request_(request),
        finder_(clusters, clusters.members().list(request.root), request.most_pairs) {
    const auto add_witness = [&](std::int32_t site) {
      if (std::ranges::count(witnesses_, site) == 0) witnesses_.push_back(site);
      return witnesses_.size() < kMostWitnesses;
    };
    add_witness(clusters.diameters().far_pair(request.root).first);
    add_witness(clusters.diameters().far_pair(request.root).second);
    clusters.members().all_of(request.root, add_witness);
  }

  [[nodiscard]] const std::vector<std::int32_t>& witnesses() const { return witnesses_; }
  [[nodiscard]] bool has_given_up() const {
    return finder_.is_used_up() || std::ssize(links_) > request_.most_links;
  }

  void consider(std::int32_t other) {
    if (has_given_up() || !clusters_.is_open_root(other) || !clusters_.may_merge(request_.root, other))
      return;
    if (clusters_.plainly_too_wide(request_.root, other)) return;
    if (const std::optional<Link> link = finder_.link_to(other)) links_.push_back(*link);
  }

  void report(std::vector<Link>& links) const {
    if (has_given_up()) {
      links.push_back({.site = request_.root, .other = -1});
    } else {
      links.insert(links.end(), links_.begin(), links_.end());
    }
  }

 private:
  const Clusters& clusters_;
  CandidateRequest request_;
  LinkFinder finder_;
  std::vector<std::int32_t> witnesses_;  // its far pair first
  std::vector<Link> links_;
};

MergeCandidates::MergeCandidates(const Call& call, const Clusters& clusters)
    : call_(call),
      clusters_(clusters),
      roots_(open_roots(call.device(), clusters)),
      probes_(a_far_site_of_each(clusters, roots_)),
      tiles_(clusters.diameters().pairs(), probes_, call.device()) {
  if (clusters.diameters().pairs().points()) measure_tiles();
}

std::span<const std::int32_t> MergeCandidates::probes_of(Index tile) const {
  const auto rest = std::span(probes_).subspan(tile * kTileLanes);
  return rest.first(std::min<std::size_t>(kTileLanes, rest.size()));
}

// A site more than radius + max_diameter from a centre is more than max_diameter from all that lies within
// the radius.
void MergeCandidates::measure_tiles() {
  const kernels::ExactTiles& centres = centres_.emplace(tiles_.centres());
  const Diameters& diameters = clusters_.diameters();
  reaches_.resize(kernels::tiles_for(std::ssize(probes_)));
  call_.device().for_each(std::ssize(reaches_), [&](Index tile, int /*worker*/) {
    std::array<double, kTileLanes * kTileLanes> reduced;
    centres.reduced_distances(tile / kTileLanes, probes_of(tile), reduced.data());
    double radius = 0;
    for (Index i = 0; i < std::ssize(probes_of(tile)); ++i) {
      radius = std::max(radius, reduced[i * kTileLanes + tile % kTileLanes]);
    }
    reaches_[tile] = triangle_bound(radius, diameters.max_diameter(), diameters.pairs().columns());
  });
}

bool MergeCandidates::is_outdated() const {
  const Index open =
      std::ranges::count_if(roots_, [&](std::int32_t root) { return clusters_.is_open_root(root); });
  return 4 * open < 3 * std::ssize(roots_);
}

void MergeCandidates::visit_tile(Index tile, std::span<Scan* const> scans) const {
  std::array<std::int32_t, kTogether * kMostWitnesses> witnesses;
  std::int32_t* end = witnesses.data();
  for (const Scan* scan : scans) end = std::ranges::copy(scan->witnesses(), end).out;
  std::array<double, kTogether * kMostWitnesses * kTileLanes> reduced;
  tiles_.reduced_distances(tile, {witnesses.data(), end}, reduced.data());

  const Index lanes = std::ssize(probes_of(tile));
  const double max_diameter = clusters_.diameters().max_diameter();
  double* farthest = reduced.data();
  for (Scan* scan : scans) {
    const Index count = std::ssize(scan->witnesses());
    for (Index w = 1; w < count; ++w) {
      for (Index lane = 0; lane < lanes; ++lane)
        farthest[lane] = std::max(farthest[lane], farthest[w * kTileLanes + lane]);
    }
    for (Index lane = 0; lane < lanes; ++lane) {
      if (farthest[lane] <= max_diameter) scan->consider(roots_[tile * kTileLanes + lane]);
    }
    farthest += count * kTileLanes;
  }
}

void MergeCandidates::scan_together(std::span<const CandidateRequest> requests,
                                    std::vector<Link>& links) const {
  std::vector<Scan> scans;
  std::vector<std::int32_t> far_sites;
  for (const CandidateRequest& request : requests) {
    scans.emplace_back(clusters_, request);
    far_sites.push_back(clusters_.diameters().far_pair(request.root).first);
    far_sites.push_back(clusters_.diameters().far_pair(request.root).second);
  }
  std::array<double, 2 * kTogether * kTileLanes> to_centres;
  std::vector<Scan*> near;
  for (Index tile = 0; tile < kernels::tiles_for(std::ssize(probes_)); ++tile) {
    if (centres_ && tile % kTileLanes == 0)
      centres_->reduced_distances(tile / kTileLanes, far_sites, to_centres.data());
    near.clear();
    for (std::size_t i = 0; i < scans.size(); ++i) {
      const double* reduced = &to_centres[2 * i * kTileLanes + tile % kTileLanes];
      if (centres_ && std::max(reduced[0], reduced[kTileLanes]) > reaches_[tile]) continue;
      if (!scans[i].has_given_up()) near.push_back(&scans[i]);
    }
    if (!near.empty()) visit_tile(tile, near);
  }
  for (const Scan& scan : scans) scan.report(links);
}

std::vector<Link> MergeCandidates::find(std::span<const CandidateRequest> requests) const {
  const Range share = call_.communicator().share(std::ssize(requests));
  const auto scan_part = [&](Index part, std::vector<Link>& links) {
    call_.check_stop();
    const Index begin = share.begin + part * kTogether;
    scan_together(requests.subspan(begin, std::min(kTogether, share.end - begin)), links);
  };
  const Index parts = (share.size() + kTogether - 1) / kTogether;
  return call_.communicator().all_gather(collect<Link>(call_.device(), parts, scan_part, 1));
}

}  // namespace trivet::single_linkage
