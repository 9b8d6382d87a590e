#include "plugins/eigen/preconditioners/hosted.hpp"

#include "plugins/lib/linalg/distribution/halo.hpp"

namespace trivet::eigen {
namespace {

// Takes a block from one distribution to another.
class Move {
 public:
  Move(const Device& device, const RowDistribution& from, const RowDistribution& to)
      : sources_(numbers(from, to)), halo_(localise(device, from.ranges(), {sources_})) {}

  RawVector<double> operator()(RawVector<double> cells, Index width) const {
    cells.resize((halo_.own_rows() + halo_.ghost_rows()) * width);
    halo_.fetch(cells.data(), width);
    RawVector<double> moved(sources_.size() * width);
    double* next = moved.data();
    for (const Index source : sources_) next = std::copy_n(&cells[source * width], width, next);
    return moved;
  }

 private:
  static std::vector<std::int32_t> numbers(const RowDistribution& from, const RowDistribution& to) {
    std::vector<std::int32_t> found(to.own_rows());
    for (Index place = 0; place < to.own_rows(); ++place) {
      found[place] = static_cast<std::int32_t>(from.number(to.row(place)));
    }
    return found;
  }

  std::vector<std::int32_t> sources_;
  Halo halo_;
};

class Hosted : public Preconditioner {
 public:
  Hosted(const Device& device, DistributedKernels& kernels, const RowDistribution& rows, bool moves,
         std::unique_ptr<Preconditioner> on_host)
      : kernels_(kernels), rows_(rows.own_rows()), on_host_(std::move(on_host)) {
    if (!moves) return;
    there_.emplace(device, kernels.distribution(), rows);
    back_.emplace(device, rows, kernels.distribution());
  }

  void apply(Block residuals, Block out, double shift) override {
    cells_.resize(residuals.cells());
    kernels_.download(residuals, cells_.data());
    if (there_) cells_ = (*there_)(std::move(cells_), out.columns);
    const Block block{cells_.data(), rows_, out.columns};
    on_host_->apply(block, block, shift);
    if (back_) cells_ = (*back_)(std::move(cells_), out.columns);
    kernels_.upload(cells_.data(), out);
  }

 private:
  DistributedKernels& kernels_;
  Index rows_;
  std::unique_ptr<Preconditioner> on_host_;
  std::optional<Move> there_, back_;
  RawVector<double> cells_;
};

}  // namespace

std::unique_ptr<Preconditioner> hosted(const Device& device, DistributedKernels& kernels,
                                       const RowDistribution& rows, std::unique_ptr<Preconditioner> on_host) {
  const bool moves = rows.distributed() && &rows != &kernels.distribution();
  if (kernels.in_host_memory() && !moves) return on_host;
  return std::make_unique<Hosted>(device, kernels, rows, moves, std::move(on_host));
}

}  // namespace trivet::eigen
