#include "plugins/eigen/ordering/dissection.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "plugins/eigen/ordering/separator.hpp"

namespace trivet::eigen {
namespace {

// Minimum degree orders pieces of this size as well as dissection does, and sooner.
constexpr Vertex kLeafSize = 128;
// A smaller separator is worth uneven halves, up to here.
constexpr double kLargestShare = 0.7;

// Minimum degree on one small piece, with each vertex's neighbours as a set of bits. The separators around
// the piece count towards degrees, so its vertices beside them come last.
class MinimumDegree {
 public:
  // `bit_of` has -1 for every vertex of the graph, before and after.
  MinimumDegree(const Graph& graph, std::span<const Vertex> piece, std::vector<Vertex>& bit_of)
      : piece_(piece), degrees_(piece.size()) {
    std::vector<Vertex> named;
    const auto name = [&](Vertex vertex) {
      if (bit_of[vertex] >= 0) return;
      bit_of[vertex] = static_cast<Vertex>(named.size());
      named.push_back(vertex);
    };
    std::ranges::for_each(piece, name);
    for (const Vertex vertex : piece) std::ranges::for_each(graph.of(vertex), name);
    words_ = (std::ssize(named) + 63) / 64;
    sets_.resize(words_ * piece.size());
    for (Index i = 0; i < std::ssize(piece); ++i) {
      flip(i, i);
      for (const Vertex other : graph.of(piece[i])) flip(i, bit_of[other]);
      degrees_[i] = static_cast<int>(graph.of(piece[i]).size()) + 1;
    }
    for (const Vertex vertex : named) bit_of[vertex] = -1;
  }

  void write_order(Vertex* order) {
    for (std::size_t step = 0; step < piece_.size(); ++step) {
      const Index pivot = std::ranges::find(degrees_, std::ranges::min(degrees_)) - degrees_.begin();
      order[step] = piece_[pivot];
      eliminate(pivot);
    }
  }

 private:
  void flip(Index set, Index bit) { sets_[set * words_ + bit / 64] ^= std::uint64_t{1} << (bit % 64); }

  // The pivot's neighbours become a clique.
  void eliminate(Index pivot) {
    degrees_[pivot] = std::numeric_limits<int>::max();
    flip(pivot, pivot);
    const std::uint64_t* clique = &sets_[pivot * words_];
    for (Index word = 0; word * 64 < std::ssize(piece_); ++word) {
      for (std::uint64_t bits = clique[word]; bits != 0; bits &= bits - 1) {
        const Index member = word * 64 + std::countr_zero(bits);
        if (member >= std::ssize(piece_)) return;
        flip(member, pivot);
        --degrees_[member];
        std::uint64_t* set = &sets_[member * words_];
        for (Index w = 0; w < words_; ++w) {
          const std::uint64_t fill = clique[w] & ~set[w];
          if (fill != 0) degrees_[member] += std::popcount(fill);
          set[w] |= fill;
        }
      }
    }
  }

  std::span<const Vertex> piece_;
  std::vector<int> degrees_;
  Index words_ = 0;
  std::vector<std::uint64_t> sets_;
};

// A part of the graph, and where its vertices go in the order.
struct Piece {
  Subgraph part;
  Vertex* order = nullptr;
};

// Orders a leaf whole. Of a larger piece it places the separator, and adds the halves to `rest`.
void divide(const Graph& graph, const Piece& piece, std::vector<Vertex>& bit_of, std::vector<Piece>& rest) {
  if (piece.part.graph.size() <= kLeafSize) {
    bit_of.resize(graph.size(), -1);
    MinimumDegree(graph, piece.part.names, bit_of).write_order(piece.order);
    return;
  }
  Bisection bisection = bisect(piece.part, kLargestShare);
  Vertex* place = piece.order;
  for (Subgraph& half : bisection.halves) {
    const Vertex size = half.graph.size();
    if (size == piece.part.graph.size()) {  // one vertex outweighs all others, and no cut is even
      std::ranges::copy(half.names, place);
    } else if (size > 0) {
      rest.push_back({std::move(half), place});
    }
    place += size;
  }
  std::ranges::copy(bisection.separator, place);
}

}  // namespace

std::vector<Vertex> nested_dissection(const Call& call, const Graph& graph) {
  constexpr Index kPiecesPerWorker = 8;
  const Device device = call.device();
  std::vector<Vertex> order(graph.size());
  std::vector<std::vector<Vertex>> bit_of(device.workers());
  std::vector<Piece> pieces;
  pieces.push_back({whole(graph), order.data()});
  // Level by level until there are pieces for all; then each worker finishes whole pieces, largest first.
  while (!pieces.empty()) {
    const bool finish = std::ssize(pieces) >= kPiecesPerWorker * device.workers();
    std::ranges::sort(pieces, std::greater(), [](const Piece& piece) { return piece.part.graph.size(); });
    std::vector<std::vector<Piece>> rests(pieces.size());
    device.for_each(std::ssize(pieces), [&](Index index, int worker) {
      std::vector<Piece>& rest = rests[index];
      rest.push_back(std::move(pieces[index]));
      do {
        call.progress("ordering", 0);
        const Piece piece = std::move(rest.back());
        rest.pop_back();
        divide(graph, piece, bit_of[worker], rest);
      } while (finish && !rest.empty());
    });
    pieces.clear();
    for (std::vector<Piece>& rest : rests) std::ranges::move(rest, std::back_inserter(pieces));
  }
  return order;
}

}  // namespace trivet::eigen
