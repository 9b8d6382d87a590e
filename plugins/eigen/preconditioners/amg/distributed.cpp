#include "plugins/eigen/preconditioners/amg/distributed.hpp"

#include <numeric>

namespace trivet::eigen::amg {
namespace {

Index cells_in_block(const BlockShape& shape) { return Index{shape.height} * shape.width; }

void append_row(const BlockMatrix& from, Index row, BlockMatrix& to) {
  const auto [begin, end] = Range{from.offsets[row], from.offsets[row + 1]};
  to.indices.insert(to.indices.end(), from.indices.data() + begin, from.indices.data() + end);
  to.values.insert(to.values.end(), from.block(begin), from.block(end));
  to.offsets.push_back(std::ssize(to.indices));
  ++to.rows;
}

// Sends rows of `matrix`, and returns those that the ranks sent here.
BlockMatrix exchanged_rows(const Communicator& ranks, const BlockMatrix& matrix, const RowsByRank& outgoing) {
  const BlockShape shape{0, matrix.columns, matrix.height, matrix.width};
  BlockMatrix sent{shape, {0}};
  std::vector<Index> lengths;
  std::vector<Index> blocks(ranks.ranks());
  for (int rank = 0; rank < ranks.ranks(); ++rank) {
    for (Index left = outgoing.counts[rank]; left > 0; --left) {
      append_row(matrix, outgoing.rows[sent.rows], sent);
      lengths.push_back(sent.offsets[sent.rows] - sent.offsets[sent.rows - 1]);
      blocks[rank] += lengths.back();
    }
  }
  BlockMatrix received{shape, {0}};
  for (const Index length : ranks.all_to_all<Index>(lengths, outgoing.counts)) {
    received.offsets.push_back(received.offsets[received.rows++] + length);
  }
  received.indices.resize(received.blocks());
  received.values.resize(received.blocks() * cells_in_block(shape));
  std::vector<Index> expected = ranks.announce(blocks);
  ranks.exchange<std::int32_t>(sent.indices, blocks, received.indices, expected);
  for (std::vector<Index>* counts : {&blocks, &expected}) {
    for (Index& count : *counts) count *= cells_in_block(shape);
  }
  ranks.exchange<float>(sent.values, blocks, received.values, expected);
  return received;
}

// The rows `own` of a matrix of which the ranks hold terms. `foreign` has this rank's rows for the halo's
// ghosts.
BlockMatrix added_at_owners(const BlockMatrix& terms, Range own, const Halo& halo,
                            const RowsByRank& foreign) {
  const BlockMatrix received = exchanged_rows(halo.ranks(), terms, foreign);
  const std::vector<std::int32_t>& targets = halo.border().rows;
  std::vector<Index> arrivals(targets.size());
  std::iota(arrivals.begin(), arrivals.end(), 0);
  std::ranges::stable_sort(arrivals, {}, [&](Index arrival) { return targets[arrival]; });

  const Index cells = cells_in_block(terms);
  BlockMatrix sum{{0, terms.columns, terms.height, terms.width}, {0}};
  // Room that is never written costs nothing, and the caller may append the ghosts' rows.
  const Index room = 2 * (terms.blocks() + received.blocks());
  sum.offsets.reserve(terms.rows + 1);
  sum.indices.reserve(room);
  sum.values.reserve(room * cells);
  std::vector<Index> latest(terms.columns, -1);  // block of each column, in the rows that were added to
  auto arrival = arrivals.begin();
  for (Index row = 0; row < own.size(); ++row) {
    append_row(terms, own.begin + row, sum);
    for (; arrival != arrivals.end() && targets[*arrival] == row; ++arrival) {
      for (Index at = sum.offsets[row]; at < sum.blocks(); ++at) latest[sum.indices[at]] = at;
      for (Index at = received.offsets[*arrival]; at < received.offsets[*arrival + 1]; ++at) {
        const float* block = received.block(at);
        if (const Index same = latest[received.indices[at]]; same >= sum.offsets[row]) {
          std::transform(block, block + cells, sum.block(same), sum.block(same), std::plus());
        } else {
          sum.indices.push_back(received.indices[at]);
          sum.values.insert(sum.values.end(), block, block + cells);
          ++sum.offsets.back();
        }
      }
    }
  }
  return sum;
}

// Row i has an identity block in column columns[i].
BlockMatrix selection(std::span<const std::int32_t> columns, Index all_columns, int size) {
  const Index rows = std::ssize(columns);
  BlockMatrix matrix{{rows, all_columns, size, size},
                     RawVector<Index>(rows + 1),
                     {columns.begin(), columns.end()},
                     RawVector<float>(rows * size * size, 0)};
  std::iota(matrix.offsets.begin(), matrix.offsets.end(), 0);
  for (Index unknown = 0; unknown < rows * size; ++unknown)
    matrix.values[unknown * size + unknown % size] = 1;
  return matrix;
}

std::vector<std::int32_t> successive(Range range) {
  std::vector<std::int32_t> numbers(range.size());
  std::iota(numbers.begin(), numbers.end(), range.begin);
  return numbers;
}

class DistributedMatrix : public CycleMatrix {
 public:
  DistributedMatrix(CycleKernels& kernels, std::shared_ptr<const BlockMatrix> matrix)
      : kernels_(kernels), halo_(matrix->halo), width_(matrix->width) {
    if (halo_ && !halo_->border().rows.empty()) {
      select_border_ = kernels.load(
          std::make_shared<const BlockMatrix>(selection(halo_->border().rows, matrix->columns, width_)));
      border_ = kernels.allocate(std::ssize(halo_->border().rows) * width_ * kLaneCounts.back());
    }
    if (matrix->rows > 0) product_ = kernels.load(std::move(matrix));
  }

  void multiply(int lanes, const Update& update) const override {
    // The ghosts are no part of the vector, so it stays as it was.
    if (halo_) fetch(const_cast<float*>(update.x.vector), lanes);
    if (product_) product_->multiply(lanes, update);
  }

 private:
  void fetch(float* x, int lanes) const {
    const Index cells = Index{width_} * lanes;
    RawVector<float> sent(halo_->border().rows.size() * cells);
    RawVector<float> received(halo_->ghost_rows() * cells);
    if (select_border_) {
      select_border_->multiply(lanes, {border_.get(), {1, x}});
      kernels_.download(border_.get(), sent);
    }
    halo_->exchange(sent.data(), received.data(), cells);
    if (!received.empty()) kernels_.upload(received, x + halo_->own_rows() * cells);
  }

  CycleKernels& kernels_;
  std::shared_ptr<const Halo> halo_;
  int width_;
  std::unique_ptr<CycleMatrix> product_, select_border_;
  std::shared_ptr<float> border_;
};

}  // namespace

void distribute_columns(const Device& device, const RankRanges& nodes, BlockMatrix& matrix,
                        BlockMatrix* other) {
  const std::span<std::int32_t> more = other != nullptr ? other->indices : std::span<std::int32_t>();
  matrix.halo = std::make_shared<const Halo>(localise(device, nodes, {matrix.indices, more}));
  matrix.columns = matrix.halo->own_rows() + matrix.halo->ghost_rows();
  if (other == nullptr) return;
  other->halo = matrix.halo;
  other->columns = matrix.columns;
}

// With a rank's rows A_r of A and P_r of P, the next matrix is the sum of P_r' A_r P over the ranks.
void finish_distributed_level(const Device& device, const BlockMatrix& fine, Coarsening& next,
                              double most_bytes) {
  const Halo& halo = *fine.halo;
  const RankRanges coarse = rank_ranges(halo.ranks(), next.restriction.rows);
  next.restriction.halo = fine.halo;

  BlockMatrix& prolongation = next.prolongation;
  for (std::int32_t& column : prolongation.indices) column += static_cast<std::int32_t>(coarse.mine().begin);
  prolongation.columns = coarse.total();
  prolongation = added_at_owners(prolongation, {0, fine.rows}, halo,
                                 {successive({fine.rows, fine.columns}), halo.ghosts().counts});
  const BlockMatrix own_transposed = transposed(device, prolongation);
  const BlockMatrix ghost_rows = exchanged_rows(halo.ranks(), prolongation, halo.border());
  for (Index row = 0; row < ghost_rows.rows; ++row) append_row(ghost_rows, row, prolongation);
  const BlockMatrix terms = galerkin_product(device, own_transposed, fine, prolongation, most_bytes / 2);
  prolongation.rows = fine.rows;
  prolongation.offsets.resize(fine.rows + 1);
  prolongation.indices.resize(prolongation.blocks());
  prolongation.values.resize(prolongation.blocks() * cells_in_block(prolongation));

  std::vector<std::int32_t> foreign;
  for (std::int32_t row = 0; row < terms.rows; ++row) {
    const bool own = row >= coarse.mine().begin && row < coarse.mine().end;
    if (!own && terms.offsets[row + 1] > terms.offsets[row]) foreign.push_back(row);
  }
  const Halo owners(coarse, std::move(foreign));
  next.matrix = added_at_owners(terms, coarse.mine(), owners, owners.ghosts());
  distribute_columns(device, coarse, next.matrix, &prolongation);
}

Coarsening gathered(const Device& device, const BlockMatrix& matrix, const Candidates& candidates) {
  const Halo& halo = *matrix.halo;
  const RankRanges& nodes = halo.ranges();
  const RankRanges blocks = rank_ranges(halo.ranks(), matrix.blocks());
  RawVector<Index> starts(matrix.offsets.begin(), matrix.offsets.end() - 1);
  for (Index& start : starts) start += blocks.mine().begin;
  RawVector<std::int32_t> numbers(matrix.indices);
  for (std::int32_t& column : numbers) column = static_cast<std::int32_t>(halo.number(column));

  const Index total = nodes.total();
  Coarsening whole{selection(successive({0, total}), total, matrix.height),
                   selection(successive(nodes.mine()), total, matrix.height),
                   {{total, total, matrix.height, matrix.width},
                    nodes.joined(starts.data()),
                    blocks.joined(numbers.data()),
                    blocks.joined(matrix.values.data(), cells_in_block(matrix))},
                   {candidates.count, candidates.exact,
                    nodes.joined(candidates.values.data(), Index{matrix.height} * candidates.count)}};
  whole.matrix.offsets.push_back(blocks.total());
  distribute_columns(device, nodes, whole.restriction);
  return whole;
}

std::unique_ptr<CycleMatrix> load_distributed(CycleKernels& kernels,
                                              std::shared_ptr<const BlockMatrix> matrix) {
  if (!matrix->halo && matrix->rows > 0) return kernels.load(std::move(matrix));
  return std::make_unique<DistributedMatrix>(kernels, std::move(matrix));
}

}  // namespace trivet::eigen::amg
