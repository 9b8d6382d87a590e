// Finds a site's two nearest among many medoids of many columns. Rough distances on the grid rule out nearly
// all of them, and the float64 formula decides among the rest.
#pragma once

#include <algorithm>

#include "plugins/kmedoids/cpu/grid_tiles.hpp"

namespace trivet::kmedoids::cpu {

class MedoidFilter {
 public:
  MedoidFilter(const Problem& problem, std::shared_ptr<const GridSites> grid)
      : sites_(problem.sites()), grid_(std::move(grid)), lane_of_(problem.size(), -1) {}

  // Kernels::two_nearest, for two medoids or more.
  std::vector<TwoNearest> two_nearest(const Device& device, std::span<const Site> sites,
                                      std::span<const Site> medoids) {
    // The grid's kernel takes four sites at a time.
    constexpr Index kMostSites = 32;
    const Index grain = std::min(kMostSites, (std::ssize(sites) / device.workers() / 4 + 1) * 4);
    pack(device, medoids);
    const Index lanes = kernels::tiles_for(std::ssize(medoids)) * kTileLanes;
    std::vector<TwoNearest> found(sites.size());
    device.for_ranges(std::ssize(sites), grain, [&](Range some, int /*worker*/) {
      RawVector<float> rough(some.size() * lanes);
      std::array<float, kMostSites * kTileLanes> reduced{};
      for (Index lane = 0; lane < lanes; lane += kTileLanes) {
        tiles_->reduced_distances(lane / kTileLanes, sites.subspan(some.begin, some.size()), reduced.data());
        for (Index i = 0; i < some.size(); ++i)
          std::copy_n(&reduced[i * kTileLanes], kTileLanes, &rough[i * lanes + lane]);
      }
      for (Index i = 0; i < some.size(); ++i)
        found[some.begin + i] =
            nearest_to(sites[some.begin + i], medoids, std::span(rough).subspan(i * lanes, lanes));
    });
    return found;
  }

 private:
  // A swap changes one medoid, so the others keep their lanes.
  void pack(const Device& device, std::span<const Site> medoids) {
    if (!tiles_ || medoids.size() != packed_.size()) {
      std::ranges::fill(lane_of_, -1);
      packed_.assign(medoids.begin(), medoids.end());
      for (std::int32_t lane = 0; lane < std::ssize(packed_); ++lane) lane_of_[packed_[lane]] = lane;
      tiles_.emplace(grid_, packed_, device);
      return;
    }
    std::vector<bool> kept(packed_.size());
    for (const Site site : medoids) {
      if (lane_of_[site] >= 0) kept[lane_of_[site]] = true;
    }
    std::int32_t lane = 0;
    for (const Site site : medoids) {
      if (lane_of_[site] >= 0) continue;
      while (kept[lane]) ++lane;
      if (lane_of_[packed_[lane]] == lane) lane_of_[packed_[lane]] = -1;
      packed_[lane] = site;
      tiles_->replace(lane, site);
      lane_of_[site] = lane++;
    }
  }

  // A rough distance lies within the allowance of the true one, either way. So the true second distance is at
  // most the rough second plus one allowance, and no medoid within it measures more than another allowance
  // beyond.
  [[nodiscard]] TwoNearest nearest_to(Site site, std::span<const Site> medoids,
                                      std::span<const float> rough) const {
    TwoNearest roughly;
    for (const Site medoid : medoids) roughly.offer(0, rough[lane_of_[medoid]]);
    const double reach =
        (roughly.second_reduced + 2 * grid_->errors.allowance) * (1 + ErrorModel::kBallMargin);
    std::vector<std::int32_t> places;
    std::vector<Site> picked;
    for (std::int32_t place = 0; place < std::ssize(medoids); ++place) {
      if (rough[lane_of_[medoids[place]]] > reach) continue;
      places.push_back(place);
      picked.push_back(medoids[place]);
    }
    std::vector<double> reduced(picked.size());
    sites_.reduced_distances(site, picked, reduced.data());
    TwoNearest found;
    for (std::size_t i = 0; i < reduced.size(); ++i) found.offer(places[i], reduced[i]);
    return found;
  }

  const kernels::PairDistances& sites_;
  std::shared_ptr<const GridSites> grid_;
  std::vector<Site> packed_;           // by lane of the tiles
  std::vector<std::int32_t> lane_of_;  // by site
  std::optional<GridTiles> tiles_;
};

}  // namespace trivet::kmedoids::cpu
