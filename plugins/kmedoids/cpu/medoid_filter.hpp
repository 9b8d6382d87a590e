// Finds a site's two nearest among many medoids of many columns. Rough distances on the grid rule out nearly
// all of them, and the float64 formula decides among the rest.
#pragma once

#include "plugins/kmedoids/cpu/grid_tiles.hpp"

namespace trivet::kmedoids::cpu {

class MedoidFilter {
 public:
  MedoidFilter(const Problem& problem, std::shared_ptr<const GridSites> grid)
      : sites_(problem.sites()), grid_(std::move(grid)), lane_of_(problem.size(), -1) {}

  // Kernels::two_nearest, for two medoids or more.
  std::vector<TwoNearest> two_nearest(const Device& device, std::span<const Site> sites,
                                      std::span<const Site> medoids);

 private:
  void pack(const Device& device, std::span<const Site> medoids);
  [[nodiscard]] TwoNearest nearest_to(Site site, std::span<const Site> medoids,
                                      std::span<const float> rough) const;

  const kernels::PairDistances& sites_;
  std::shared_ptr<const GridSites> grid_;
  std::vector<Site> packed_;           // by lane of the tiles
  std::vector<std::int32_t> lane_of_;  // by site
  std::optional<GridTiles> tiles_;
};

}  // namespace trivet::kmedoids::cpu
