// The neighbourhoods of given distances. Each question reads the matrix in square tiles, whichever way it
// lies in memory, and on the host whatever the device.
#include <array>
#include <atomic>
#include <numeric>

#include "plugins/dbscan/neighborhoods.hpp"
#include "plugins/lib/base/collect.hpp"
#include "plugins/lib/distance/given_distances.hpp"
#include "plugins/lib/search/ranks/shared_joins.hpp"

namespace trivet::dbscan {
namespace {

constexpr Index kSide = 64;  // of read_distances()

SiteList run_of(SiteList rows, Index first) {
  return rows.subspan(first, std::min(kSide, std::ssize(rows) - first));
}

class GivenNeighborhoods final : public Neighborhoods {
 public:
  GivenNeighborhoods(const Call& call, const Distances& distances, double radius)
      : call_(call), distances_(distances), radius_(radius), rows_(distances.rows()) {
    std::iota(rows_.begin(), rows_.end(), 0);
  }

  [[nodiscard]] Index sites() const override { return std::ssize(rows_); }
  [[nodiscard]] std::span<const std::int32_t> row_sites() const override { return rows_; }

  void weigh(SiteList queries, std::span<const double> weights, double cap,
             std::span<double> totals) const override {
    for_each_run("finding cores", queries, [&](SiteList down, Index first) {
      std::array<double, kSide> sums{};
      for_each_tile(down, rows_, [&](SiteList across, const double* tile) {
        bool wants_more = false;
        for (std::size_t i = 0; i < down.size(); ++i, tile += kSide) {
          if (sums[i] >= cap) continue;
          for (std::size_t j = 0; j < across.size(); ++j)
            sums[i] += tile[j] <= radius_ ? weights[across[j]] : 0;
          wants_more = true;
        }
        return wants_more;
      });
      std::copy_n(sums.begin(), down.size(), &totals[first]);
    });
  }

  void nearest_cores(SiteList queries, std::span<const char> is_core,
                     std::span<std::int32_t> cores) const override {
    const std::vector<std::int32_t> all = core_rows(is_core);
    std::ranges::fill(cores, -1);
    for_each_run("finding borders", queries, [&](SiteList down, Index first) {
      std::array<double, kSide> least;
      least.fill(std::nextafter(radius_, kInfinity));
      for_each_tile(down, all, [&](SiteList across, const double* tile) {
        for (std::size_t i = 0; i < down.size(); ++i, tile += kSide) {
          for (std::size_t j = 0; j < across.size(); ++j) {
            if (std::max(tile[j], 0.0) >= least[i]) continue;
            least[i] = std::max(tile[j], 0.0);
            cores[first + i] = across[j];
          }
        }
        return true;
      });
    });
  }

  void join(std::span<const char> is_core, kernels::DisjointSets& sets) const override {
    const std::vector<std::int32_t> cores = core_rows(is_core);
    const Index runs = (std::ssize(cores) + kSide - 1) / kSide;
    std::atomic<Index> done = 0;
    kernels::join_on_all_ranks(call_, sets, sites(), runs, [&](Index run) {
      const SiteList down = run_of(cores, run * kSide);
      for_each_tile(down, SiteList(cores).subspan(run * kSide), [&](SiteList across, const double* tile) {
        std::array<std::int32_t, kSide> roots;
        std::ranges::transform(across, roots.begin(), [&](std::int32_t row) { return sets.root(row); });
        for (std::size_t i = 0; i < down.size(); ++i, tile += kSide) {
          const std::int32_t root = sets.root(down[i]);
          for (std::size_t j = 0; j < across.size(); ++j) {
            if ((tile[j] <= radius_) & (roots[j] != root)) sets.join_by_index(root, roots[j]);
          }
        }
        return true;
      });
      kernels::Stage{"joining cores", 0, runs * (runs + 1) / 2}.report(
          call_, done += (runs - run) * call_.communicator().ranks());
    });
  }

 private:
  [[nodiscard]] std::vector<std::int32_t> core_rows(std::span<const char> is_core) const {
    return kernels::collect<std::int32_t>(call_.device(), sites(), [&](std::int32_t row, auto& cores) {
      if (is_core[row] != 0) cores.push_back(row);
    });
  }

  // Calls task(a tile's worth of the queries, the place of the first), in parallel.
  template <class Task>
  void for_each_run(const char* stage, SiteList queries, const Task& task) const {
    std::atomic<Index> done = 0;
    call_.device().for_ranges(std::ssize(queries), kSide, [&](Range range, int /*worker*/) {
      task(run_of(queries, range.begin), range.begin);
      kernels::Stage{stage, 0, std::ssize(queries)}.report(call_, done += range.size());
    });
  }

  // Calls visit(some of the rows, their tile with `down`), in order, until it returns false.
  template <class Visit>
  void for_each_tile(SiteList down, SiteList rows, const Visit& visit) const {
    std::array<double, kSide * kSide> tile;
    for (Index first = 0; first < std::ssize(rows); first += kSide) {
      kernels::read_distances(distances_, down, run_of(rows, first), tile.data());
      if (!visit(run_of(rows, first), tile.data())) return;
    }
  }

  const Call& call_;
  Distances distances_;
  double radius_;
  std::vector<std::int32_t> rows_;
};

}  // namespace

std::unique_ptr<Neighborhoods> of_distances(const Call& call, const Distances& distances, double radius) {
  return std::make_unique<GivenNeighborhoods>(call, distances, radius);
}

}  // namespace trivet::dbscan
