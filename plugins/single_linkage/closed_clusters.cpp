#include "plugins/single_linkage/closed_clusters.hpp"

namespace trivet::single_linkage {
namespace {

// A scan costs about as much as this many searches.
constexpr Index kSearchesInScan = 4;
// It may find this many links, and measure this many pairs, for each search that the cluster has made.
constexpr Index kLinksOfASearch = 16;
constexpr Index kPairsOfASearch = 10000;

}  // namespace

std::vector<CandidateRequest> ClosedClusters::count_searches(std::span<const std::int32_t> sites) {
  std::vector<std::int32_t> due;
  for (const std::int32_t site : sites) {
    const std::int32_t root = clusters_.root(site);
    if (!clusters_.has_refused(root)) continue;
    SearchCount& count = search_counts_.try_emplace(root, SearchCount{.due = kSearchesInScan}).first->second;
    if (++count.searches == count.due) due.push_back(root);
  }
  std::ranges::sort(due);
  std::vector<CandidateRequest> requests;
  for (const std::int32_t root : due) {
    SearchCount& count = search_counts_.at(root);
    requests.push_back({root, count.searches * kLinksOfASearch, count.searches * kPairsOfASearch});
    count.due = 2 * count.searches;
  }
  return requests;
}

// Open clusters only become fewer, so a scan that fits once always will. Until then the clusters go on
// searching.
bool ClosedClusters::scan_fits() const {
  const Index sites = clusters_.sites().size();
  Index open = 0;
  for (std::int32_t site = 0; site < sites; ++site) open += clusters_.is_open_root(site) ? 1 : 0;
  const Index bytes =
      (open + kernels::kTileLanes) * clusters_.diameters().pairs().columns() * Index{sizeof(double)};
  return bytes <= kScanBytes * sites + limits_.spare_bytes / 2;
}

void ClosedClusters::close_instead_of_searching(std::span<const std::int32_t> sites) {
  const std::vector<CandidateRequest> requests = count_searches(sites);
  if (requests.empty() || (!candidates_ && !scan_fits())) return;
  const Phase phase(call_, "candidates");
  if (!candidates_ || candidates_->is_outdated()) candidates_.emplace(call_, clusters_);
  const std::vector<Link> links = candidates_->find(requests);
  auto link = links.begin();
  for (const CandidateRequest& request : requests) {
    if (link != links.end() && link->site == request.root && link->other < 0) {
      ++link;
      continue;
    }
    for (; link != links.end() && clusters_.root(link->site) == request.root; ++link) add(*link);
    clusters_.close(request.root);
    search_counts_.erase(request.root);
  }
}

void ClosedClusters::add(const Link& link) {
  partners_[clusters_.root(link.site)].push_back(link.other);
  if (link.edge.weight <= limits_.max_weight) heap_.push(link);
}

std::vector<std::int32_t> ClosedClusters::take_partners(std::int32_t root) {
  auto entry = partners_.extract(root);
  return entry ? std::move(entry.mapped()) : std::vector<std::int32_t>();
}

// Whatever fits with the result fits with both parts. So it is a partner of each closed one, and only the
// sites of an open one lack their links.
void ClosedClusters::merge(std::int32_t root, std::int32_t other) {
  if (!clusters_.is_closed(root)) std::swap(root, other);
  if (!clusters_.is_closed(root)) {
    clusters_.merge(root, other);
    return;
  }
  std::vector<std::int32_t> partners = take_partners(root);
  if (clusters_.is_closed(other)) {
    take_partners(other);
    const std::int32_t merged = clusters_.merge(root, other);
    if (!partners.empty()) partners_[merged] = std::move(partners);
    return;
  }
  LinkFinder finder(clusters_, clusters_.members().list(other), INT64_MAX);
  const std::int32_t merged = clusters_.merge(root, other);
  clusters_.rename_by_roots(partners);
  for (const std::int32_t partner : partners) {
    if (!clusters_.may_merge(merged, partner) || clusters_.plainly_too_wide(merged, partner)) continue;
    if (const std::optional<Link> link = finder.link_to(partner)) add(*link);
  }
}

}  // namespace trivet::single_linkage
