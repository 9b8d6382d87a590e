// The pair kmedoids.cuda: the driver's Kernels on the GPU, and their price. Points stay there in float64, and
// each scorer takes its distances from them, from the grid or from a stored matrix.
#include <numeric>

#include "plugins/kmedoids/cuda/grid_rows.cuh"
#include "plugins/kmedoids/driver.hpp"
#include "plugins/lib/distance/sums/cuda/distance_sums.hpp"
#include "trivet/memory.hpp"

namespace trivet::kmedoids::cuda {
namespace {

constexpr Index kLeastWindow = 4 * kTile;
// Given distances are gathered on the host in batches of this many, and up to a row more.
constexpr Index kGatheredCells = Index{1} << 23;

template <class Exact>
__global__ void distances_from(Exact exact, Site from, Index count, double* out) {
  const Index site = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (site < count) out[site] = exact.reduced_distance(from, static_cast<Site>(site));
}

Buffer<double> upload_distances(const Call& call, const Gpu& gpu, const kernels::PairDistances& sites) {
  const Index size = sites.size();
  const auto start = [size](Index row) { return GivenDistances::offset(size, row, row); };
  Buffer<double> cells(gpu, start(size));
  const Index batch_rows = 1 + kGatheredCells / size;
  const Transfer transfer(call, gpu);
  RawVector<double> batch;
  for (Index first = 0; first < size; first += batch_rows) {
    call.check_stop();
    const Index end = std::min(size, first + batch_rows);
    batch.resize(start(end) - start(first));
    call.device().for_each(end - first, [&](Index i, int /*worker*/) {
      double* out = &batch[start(first + i) - start(first)];
      for (Index other = first + i; other < size; ++other) *out++ = sites.reduced_distance(first + i, other);
    });
    cells.upload(batch, start(first));
  }
  return cells;
}

// `Exact` is ExactPoints or GivenDistances, and points into `cells`.
template <class Exact, class Cell>
class CudaKernels : public Kernels {
 public:
  CudaKernels(const Call& call, const Problem& problem, Buffer<Cell> cells, const Exact& exact,
              Index spare_bytes)
      : call_(call),
        gpu_(call.device()),
        problem_(problem),
        cells_(std::move(cells)),
        exact_(exact),
        spare_bytes_(spare_bytes) {}

  [[nodiscard]] Tuning tuning() const override {
    // Ordering pays once the tiles fill the GPU a few times over: from 100,000 sites on an H200.
    constexpr Index kOrderedPerMultiprocessor = 758;
    return {.run_length = kRunLength,
            .least_window = kLeastWindow,
            .least_ordered = kOrderedPerMultiprocessor * multiprocessors_,
            .least_stored = 96};
  }
  [[nodiscard]] Index memory_bytes() const override { return spare_bytes_; }

  std::unique_ptr<Scorer> scorer(Candidates candidates, Source source) override {
    ScorerParts parts{call_, gpu_, weights_.data(), problem_.sites().columns(), {gpu_, candidates.sites}};
    Exact exact = exact_;
    if constexpr (Exact::kHasCentres) {
      parts.has_centres = candidates.ordered && source != Source::kStored;
      if (parts.has_centres) exact.centres = tile_means(parts, exact.rows);
      if (source != Source::kExact && exact.norm == kernels::Norm::kL2) {
        return grid_scorer(std::move(parts), exact, source);
      }
    }
    if (source == Source::kExact)
      return scorer_on(std::move(parts), exact, ErrorModel::exact(problem_.sites().metric()));
    std::vector<double> from_first(problem_.size());
    reduced_distances(0, from_first);
    const ErrorModel errors = stored_errors(problem_, problem_.diameter_bound(from_first));
    return stored_scorer_on(std::move(parts), exact, problem_.size(), errors.step, errors);
  }

  void reduced_distances(Site from, std::span<double> out) override {
    // Small blocks, so that a few thousand sites still reach every multiprocessor.
    constexpr int kThreads = 64;
    launch<distances_from<Exact>>(gpu_, {(reduced_.size() + kThreads - 1) / kThreads, kThreads}, exact_, from,
                                  reduced_.size(), reduced_.data());
    reduced_.download(out);
  }

  std::vector<TwoNearest> two_nearest(std::span<const Site> sites, std::span<const Site> medoids) override {
    const Buffer<Site> device_sites(gpu_, sites);
    const Buffer<Site> device_medoids(gpu_, medoids);
    const Buffer<TwoNearest> found(gpu_, std::ssize(sites));
    // A warp takes a site, and its lanes take the medoids.
    for_each(gpu_, found.size() * kLanes,
             [exact = exact_, sites = device_sites.data(), medoids = device_medoids.data(),
              k = static_cast<int>(medoids.size()), out = found.data()] __device__(Index i) {
               const Site site = sites[i / kLanes];
               TwoNearest nearest;
               for (int first = 0; first < k; first += kLanes) {
                 const double reduced =
                     first + lane() < k ? exact.reduced_distance(medoids[first + lane()], site) : 0;
                 for (int j = 0; j < min(kLanes, k - first); ++j)
                   nearest.offer(first + j, __shfl_sync(kWholeWarp, reduced, j));
               }
               if (lane() == 0) out[i / kLanes] = nearest;
             });
    return found.download();
  }

 private:
  std::unique_ptr<Scorer> grid_scorer(ScorerParts parts, const ExactPoints& exact, Source source) {
    const Index sites = problem_.size();
    const Buffer<double> origin(gpu_, grid_origin(problem_.sites()));
    GridFrame frame{origin.data(), origin.size()};
    const Index tiles = parts.has_centres ? parts.all_tiles().size : 0;
    const double radius = greatest(gpu_, [&](double* most) {
      find_radius(gpu_, exact.rows, sites, frame, most);
      find_radius(gpu_, exact.centres, tiles, frame, most);
    });
    frame.step = radius / kGridRadius;
    GridRows rows{};
    GridRows centres{};
    const double moved = greatest(gpu_, [&](double* most) {
      rows = snap_rows(parts, exact.rows, sites, frame, most);
      centres = snap_rows(parts, exact.centres, tiles, frame, most);
    });
    const ErrorModel errors = grid_errors(problem_, frame.step, moved);
    const GridPoints<false> wide{rows, centres, frame.chunks()};
    if (source == Source::kStored) return stored_scorer_on(std::move(parts), wide, sites, 1, errors);
    if (frame.chunks() > 1) return scorer_on(std::move(parts), wide, errors);
    return scorer_on(std::move(parts), GridPoints<true>{rows, centres, 1}, errors);
  }

  Call call_;
  Gpu gpu_;
  const Problem& problem_;
  Buffer<Cell> cells_;
  Exact exact_;
  Index multiprocessors_ = std::ranges::min(call_.communicator().one_of_each<Index>(gpu_.multiprocessors()));
  Index spare_bytes_;
  Buffer<double> weights_{gpu_, problem_.weights()};
  Buffer<double> reduced_{gpu_, problem_.size()};
};

Index least_device_bytes(const Call& call) {
  constexpr Index kSiteBytes = 240;   // its weight, nearest medoids and gain, and a second scorer's terms
  constexpr Index kLayerBytes = 100;  // its caps and terms, for each k
  const kernels::PairShape shape(call);
  const std::vector<Index> ks = call.list<Index>("k");
  Index bytes = uploaded_bytes(shape.rows, shape.columns) +
                shape.rows * (kSiteBytes + (shape.columns == 0 ? 4 * shape.rows : 0));
  Index groups = 0;  // of a sweep's silhouettes: a cluster has one for each number of equal rows
  for (const Index k : ks) {
    bytes += shape.rows * kLayerBytes + (kLeastWindow + kTile) * (k + 1) * Index{sizeof(double)};
    groups += k + static_cast<Index>(std::sqrt(2.0 * shape.rows * k));
  }
  return bytes +
         (ks.size() > 1 && shape.columns > 0 ? distance_sums_bytes(shape, groups, std::ssize(ks)) : 0);
}

std::unique_ptr<Kernels> make_kernels(const Call& call, const Problem& problem) {
  const Gpu gpu(call.device());
  {
    const Phase start(call, "start");
    load_kernels();
  }
  const Index least = least_device_bytes(call);
  const Index spare = std::clamp<Index>(gpu.free_bytes(call) - least, 0, call.memory_bytes());
  gpu.reserve(least);
  const kernels::PairDistances& sites = problem.sites();
  if (const auto& points = sites.points()) {
    Buffer<double2> cells = upload_rows(call, gpu, sites, *points);
    const ExactPoints exact{.rows = {cells.data(), column_pairs(sites)}, .norm = points->norm()};
    return std::make_unique<CudaKernels<ExactPoints, double2>>(call, problem, std::move(cells), exact, spare);
  }
  Buffer<double> cells = upload_distances(call, gpu, sites);
  const GivenDistances exact{cells.data(), sites.size()};
  return std::make_unique<CudaKernels<GivenDistances, double>>(call, problem, std::move(cells), exact, spare);
}

// Fitted on an H200, but for the metrics without a grid, which are priced by their passes over all pairs.
double expected_seconds(const Call& call) {
  constexpr double kSecondsPerMedoid = 3.5e-3;
  constexpr double kFittedMedoids = 10;
  constexpr double kPasses = 4;
  constexpr double kHaversineCost = 4;  // of its arcsine
  constexpr double kFasterPamCost = 5;  // it makes many more, and smaller, steps
  const kernels::PairShape shape(call);
  const Slowdown slowdown = slowdown_of(call);
  const std::string metric = call.text("metric");
  const std::vector<Index> ks = call.list<Index>("k");
  const double medoids = std::reduce(ks.begin(), ks.end(), 0.0);
  const double pairs = static_cast<double>(shape.rows) * static_cast<double>(shape.rows);
  const double exact =
      exact_pair_seconds(shape.columns, slowdown) * (metric == "haversine" ? kHaversineCost : 1);
  double per_pair = metric == "euclidean" || metric == "cosine" ? grid_run_seconds(shape.columns, slowdown)
                                                                : kPasses * exact;
  if (shape.columns == 0) per_pair = 0.5 * sizeof(double) / kCopiedBytesPerSecond;  // a triangle is copied
  const double pam = medoids * kSecondsPerMedoid + pairs * per_pair * std::max(1.0, medoids / kFittedMedoids);
  const double runs =
      call.text("method") == "pam" ? 1 : kFasterPamCost * static_cast<double>(call.integer("restarts"));
  return runs * pam + (ks.size() > 1 ? pairs * exact : 0);
}

Estimate estimate(const Call& call) {
  Estimate result = kmedoids::estimate(call, {});
  result.seconds = expected_seconds(call);
  result.device_bytes = least_device_bytes(call);
  const kernels::PairShape shape(call);
  const Index gathered = std::min(shape.rows * shape.rows / 2, kGatheredCells) + shape.rows;
  result.bytes +=
      staging_bytes(result.device_bytes) + (shape.columns == 0 ? gathered * Index{sizeof(double)} : 0);
  return result;
}

void run(const Call& call) { kmedoids::run(call, make_kernels, distance_sums); }

}  // namespace
}  // namespace trivet::kmedoids::cuda

TRIVET_ALGORITHM(.declare = trivet::kmedoids::declare, .estimate = trivet::kmedoids::cuda::estimate,
                 .run = trivet::kmedoids::cuda::run)
