// Sends points and filters to the GPU. Under cosine, points travel as given, and are divided by their lengths
// there.
#pragma once

#include "plugins/lib/base/cuda/gpu.hpp"
#include "plugins/lib/distance/points.hpp"
#include "plugins/lib/search/cuda/index/rows.hpp"
#include "plugins/lib/search/site_filter.hpp"

namespace trivet::kernels::cuda {

// About the most that rows take on their way: of the host's memory, and of the GPU's.
inline constexpr Index kPackedBytes = 4 << 20;
inline constexpr Index kUploadedBytes = 64 << 20;

// The rows as Points::pack() would make them.
Buffer<std::byte> upload_points(const Call& call, const Gpu& gpu, const Points& points, Range rows);

inline Rows rows_like(const Points& points, const std::byte* cells) {
  return {cells, points.is_float32(), static_cast<int>(points.columns())};
}

template <class T>
const T* data_or_null(const Buffer<T>& buffer, Index first = 0) {
  return buffer.size() > 0 ? buffer.data() + first : nullptr;
}

// A search's filter in the GPU's memory.
class UploadedFilter {
 public:
  UploadedFilter(const Call& call, const Gpu& gpu, const SiteFilter& filter, Index sites, Index queries)
      : labels_(upload(call, gpu, filter.labels, sites)),
        levels_(upload(call, gpu, filter.levels, sites)),
        other_labels_only_(filter.other_labels_only),
        most_levels_(upload(call, gpu, filter.most_levels, queries)),
        excluded_begin_(upload(call, gpu, filter.excluded_begin, queries)),
        excluded_end_(upload(call, gpu, filter.excluded_end, queries)),
        excluded_(upload(call, gpu, filter.excluded, filter.excluded_count)),
        floors_(upload(call, gpu, filter.floors, sites)) {}

  // With the queries counted from `first`.
  [[nodiscard]] SiteFilter from(Index first) const {
    return {data_or_null(labels_),
            data_or_null(levels_),
            other_labels_only_,
            data_or_null(most_levels_, first),
            data_or_null(excluded_begin_, first),
            data_or_null(excluded_end_, first),
            data_or_null(excluded_),
            excluded_.size(),
            data_or_null(floors_)};
  }

 private:
  Buffer<Int> labels_;
  Buffer<Int> levels_;
  bool other_labels_only_;
  Buffer<Int> most_levels_;
  Buffer<Int> excluded_begin_;
  Buffer<Int> excluded_end_;
  Buffer<Int> excluded_;
  Buffer<double> floors_;
};

}  // namespace trivet::kernels::cuda
