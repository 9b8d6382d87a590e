// Gives each node of a tree a summary of its sites, such as their bounding box.
#pragma once

#include "plugins/lib/base/cuda/launch.cuh"
#include "plugins/lib/search/cuda/index/box.hpp"
#include "plugins/lib/search/cuda/index/kd_tree.hpp"

namespace trivet::kernels::cuda {

// `of_site(site)` is the summary of one site. A Summary has empty(), and join(), which takes in another.
template <class Summary, class OfSite>
Buffer<Summary> summarise(const Gpu& gpu, TreeShape shape, OfSite of_site) {
  Buffer<Summary> summaries(gpu, 2 * Index{shape.first_leaf()});
  Summary* const nodes = summaries.data();
  for_each(gpu, shape.first_leaf(), [=] __device__(Index leaf) {
    const Range sites = shape.sites_of(shape.depth, leaf);
    Summary summary = Summary::empty();
    for (Index site = sites.begin; site < sites.end; ++site) summary.join(of_site(site));
    nodes[shape.first_leaf() + leaf] = summary;
  });
  for (Index first = shape.first_leaf() / 2; first > 0; first /= 2) {
    for_each(gpu, first, [=] __device__(Index i) {
      Summary summary = nodes[2 * (first + i)];
      summary.join(nodes[2 * (first + i) + 1]);
      nodes[first + i] = summary;
    });
  }
  return summaries;
}

template <class Real, int kAxes>
struct BoxOfSite {
  const Position<Real, kAxes>* positions;
  const Int* rows;

  __device__ Box<Real, kAxes> operator()(Index site) const {
    const Position<Real, kAxes> position = positions[rows != nullptr ? rows[site] : site];
    return {position, position};
  }
};

// Site s lies at positions[rows[s]], or, without `rows`, at positions[s].
template <class Real, int kAxes>
Buffer<Box<Real, kAxes>> bounding_boxes(const Gpu& gpu, TreeShape shape,
                                        const Position<Real, kAxes>* positions, const Int* rows) {
  return summarise<Box<Real, kAxes>>(gpu, shape, BoxOfSite<Real, kAxes>{positions, rows});
}

}  // namespace trivet::kernels::cuda
