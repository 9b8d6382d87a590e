// Merges equal rows into sites, and sorts those into a kd-tree with a bounding box for each node. The tree is
// cut along the rows themselves if they are narrow, and along their sketches otherwise.
#pragma once

#include <functional>

#include "plugins/lib/distance/duplicates.hpp"
#include "plugins/lib/sketch/kd_tree.hpp"

namespace trivet::kernels {

struct SiteSet {
  KdTree tree;                     // its entries are the sites
  Buffer<std::int32_t> rows;       // each site's lowest
  Buffer<Twins> twins;             // those of a site ascend
  std::vector<Index> twin_starts;  // of the twins of each subtree, and the end of the last
};

template <class T, std::size_t kWidth>
struct SiteTree : SiteSet {
  Buffer<KdBox<T, kWidth>> boxes;  // the least around each node's sites
};

// Gives entries the coordinates of their rows. Equal rows get equal coordinates.
template <class T, std::size_t kWidth>
using Placer = std::function<void(std::span<KdEntry<T, kWidth>>)>;

// Every rank calls it, does its share of the work, and gets the whole tree, which is the same for any number
// of ranks and workers. Built for double x 2, double x 4 and sketches.
template <class T, std::size_t kWidth>
SiteTree<T, kWidth> build_site_tree(const Call& call, const Points& points, Index leaf_size,
                                    const Placer<T, kWidth>& place);

}  // namespace trivet::kernels
