#include "plugins/lib/linalg/ordering/dissection.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "plugins/lib/linalg/distribution/collectives.hpp"
#include "plugins/lib/linalg/distribution/row_distribution.hpp"
#include "plugins/lib/linalg/ordering/separator.hpp"

namespace trivet::linalg {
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

// Places the separator, and adds the halves to `rest`.
void divide(const Piece& piece, std::span<const Side> sides, std::vector<Piece>& rest) {
  Bisection bisection = split(piece.part, sides);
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

// A hub, such as a constraint on a mean, is beside every cut, and a cut grown through it takes in all its
// neighbours. So hubs come last, as in Amestoy, Davis and Duff's ordering, and the rest is the first piece.
std::vector<Piece> without_hubs(Piece all) {
  constexpr double kHubFactor = 10;  // over both the mean degree and the root of the graph's size
  const Graph& graph = all.part.graph;
  const double mean = static_cast<double>(graph.neighbours.size()) / graph.size();
  const double most = kHubFactor * std::max(mean, std::sqrt(graph.size()));
  std::vector<Side> sides(graph.size());
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    if (static_cast<double>(graph.of(vertex).size()) > most) sides[vertex] = kSeparator;
  }
  std::vector<Piece> pieces;
  if (std::ranges::count(sides, kSeparator) > 0) {
    divide(all, sides, pieces);
  } else {
    pieces.push_back(std::move(all));
  }
  return pieces;
}

LoadBalance balance_by_size(std::span<const Piece> pieces, int ranks) {
  std::vector<double> sizes;
  for (const Piece& piece : pieces) sizes.push_back(piece.part.graph.size());
  return {sizes, ranks};
}

// Cuts pieces until they can be balanced. One rank finds each cut, and all make the halves.
void cut_for_ranks(const Call& call, const Communicator& ranks, std::vector<Piece>& pieces) {
  constexpr double kEvenEnough = 1.05;
  while (balance_by_size(pieces, ranks.ranks()).excess > kEvenEnough) {
    std::vector<Piece> cut;
    for (Piece& piece : std::exchange(pieces, {})) {
      (piece.part.graph.size() > kLeafSize ? cut : pieces).push_back(std::move(piece));
    }
    if (cut.empty()) return;
    const LoadBalance balance = balance_by_size(cut, ranks.ranks());
    std::vector<std::vector<Side>> sides(cut.size());
    call.device().for_each(std::ssize(cut), [&](Index index, int /*worker*/) {
      call.progress("ordering", 0);
      const Graph& graph = cut[index].part.graph;
      sides[index] = balance.owners[index] == ranks.rank() ? find_sides(graph, kLargestShare)
                                                           : std::vector<Side>(graph.size());
    });
    complete_lists(ranks, balance.owners, [&](std::size_t index) { return std::span(sides[index]); });
    for (std::size_t index = 0; index < cut.size(); ++index) divide(cut[index], sides[index], pieces);
  }
}

// Level by level until there are pieces for all; then each worker finishes whole pieces, largest first.
void order_pieces(const Call& call, const Graph& graph, std::vector<Piece> pieces) {
  constexpr Index kPiecesPerWorker = 8;
  const Device device = call.device();
  std::vector<std::vector<Vertex>> bit_of(device.workers());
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
        if (piece.part.graph.size() > kLeafSize) {
          divide(piece, find_sides(piece.part.graph, kLargestShare), rest);
        } else {
          bit_of[worker].resize(graph.size(), -1);
          MinimumDegree(graph, piece.part.names, bit_of[worker]).write_order(piece.order);
        }
      } while (finish && !rest.empty());
    });
    pieces.clear();
    for (std::vector<Piece>& rest : rests) std::ranges::move(rest, std::back_inserter(pieces));
  }
}

}  // namespace

std::vector<Vertex> nested_dissection(const Call& call, const Communicator& ranks, const Graph& graph) {
  std::vector<Vertex> order(graph.size());
  std::vector<Piece> pieces = without_hubs({whole(graph), order.data()});
  cut_for_ranks(call, ranks, pieces);
  const LoadBalance balance = balance_by_size(pieces, ranks.ranks());
  std::vector<std::span<Vertex>> places;
  std::vector<Piece> mine;
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    Piece piece = std::move(pieces[index]);
    places.emplace_back(piece.order, piece.part.graph.size());
    if (balance.owners[index] == ranks.rank()) mine.push_back(std::move(piece));
  }
  order_pieces(call, graph, std::move(mine));
  complete_lists(ranks, balance.owners, [&](std::size_t index) { return places[index]; });
  return order;
}

std::vector<std::int32_t> Dissection::owners(Index vertices, int ranks) const {
  std::vector<double> sizes;
  for (const std::vector<Vertex>& block : blocks) sizes.push_back(static_cast<double>(block.size()));
  const LoadBalance balance(sizes, ranks);
  std::vector<std::int32_t> found(vertices, -1);
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    for (const Vertex vertex : blocks[block]) found[vertex] = balance.owners[block];
  }
  return found;
}

// Each round halves the largest pieces.
Dissection dissect(const Call& call, const Graph& graph, Index parts) {
  constexpr double kNearlyHalf = 0.53;  // the slowest block sets the time
  std::vector<Subgraph> pieces;
  pieces.push_back(whole(graph));
  Dissection result;
  for (Index before = 0; std::ssize(pieces) < parts && std::ssize(pieces) > before;) {
    before = std::ssize(pieces);
    std::ranges::stable_sort(pieces, std::greater(),
                             [](const Subgraph& piece) { return piece.graph.size(); });
    std::vector<Bisection> cuts(std::min(before, parts - before));
    call.device().for_each(std::ssize(cuts), [&](Index index, int /*worker*/) {
      call.progress("ordering", 0);
      cuts[index] = split(pieces[index], find_sides(pieces[index].graph, kNearlyHalf));
    });
    for (std::size_t index = 0; index < cuts.size(); ++index) {
      auto& [halves, separator] = cuts[index];
      if (halves[0].names.empty() || halves[1].names.empty()) continue;
      pieces[index] = std::move(halves[0]);
      pieces.push_back(std::move(halves[1]));
      result.border.insert(result.border.end(), separator.begin(), separator.end());
    }
  }
  for (Subgraph& piece : pieces) result.blocks.push_back(std::move(piece.names));
  std::ranges::sort(result.border);
  return result;
}

}  // namespace trivet::linalg
