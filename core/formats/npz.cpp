#include "core/formats/npz.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <tuple>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/data/csr.hpp"
#include "core/formats/io/zip.hpp"
#include "core/formats/npy.hpp"

namespace trivet::files {
namespace {

using core::Value;

constexpr std::string_view kRemarks = "trivet_remarks.npy";
constexpr Index kFewCells = 16;      // of the arrays that hold a name or a shape
constexpr Index kBlockCells = 1024;  // are converted at a time, and stay in the first cache

// An unpacked array.
struct Member : NpyArray {
  std::string file;
  core::Storage owner;  // of the cells: the archive, or room of their own
  Index own_bytes = 0;

  [[noreturn]] void refuse(std::string_view what) const { core::refuse(file, std::string(what)); }

  // Calls `use(position, number)` for the cells in [begin, end).
  template <class Use>
  void for_numbers(Index begin, Index end, Use use) const {
    std::array<double, kBlockCells> block;  // NOLINT(*-member-init)
    for (; begin < end; begin += kBlockCells) {
      const Index count = std::min(kBlockCells, end - begin);
      copy_numbers(*this, begin, count, block.data());
      for (Index i = 0; i < count; ++i) use(begin + i, block[i]);
    }
  }

  [[nodiscard]] double finite(double value) const {
    if (!std::isfinite(value)) refuse(fmt::format("it holds {}, which is not a finite number.", value));
    return value;
  }

  [[nodiscard]] std::int32_t index(double number, Index count) const {
    if (!(number >= 0 && number < static_cast<double>(count))) refuse_index(number, count);
    return static_cast<std::int32_t>(number);
  }

  [[noreturn, gnu::noinline]] void refuse_index(double number, Index count) const {
    refuse(fmt::format("it holds {}, where the indices run from 0 to {}.", number, count - 1));
  }

  // The first `count` cells as an array of their own, if they are of this type. A member lies anywhere in an
  // archive, so they move down over their header until they are aligned, which costs less than fresh memory.
  template <class Cell>
  [[nodiscard]] core::Storage take_if(std::string_view wanted, Index count) const {
    if (type != wanted || swapped) return nullptr;
    char* place =
        const_cast<char*>(cells.data()) - reinterpret_cast<std::uintptr_t>(cells.data()) % sizeof(Cell);
    if (place != cells.data()) std::memmove(place, cells.data(), count * sizeof(Cell));
    return {owner, place};
  }

  void require_cells(Index count) const {
    if (cell_count() < count)
      refuse(fmt::format("it has {}, where {} belong.", counted(cell_count(), "cell"), count));
  }
};

// Unpacks nothing that is larger than the rest of the matrix allows, so a zip bomb costs no time.
class Archive {
 public:
  Archive(Contents contents, const Control& control)
      : contents_(std::make_shared<Contents>(std::move(contents))),
        control_(control),
        members_(zip_members(*contents_)) {}

  [[nodiscard]] const std::string& name() const { return contents_->name; }
  [[nodiscard]] bool has(std::string_view name) const {
    return std::ranges::count(members_, name, &ZipMember::name) > 0;
  }
  // No member has more cells than bytes.
  [[nodiscard]] Index bytes_of(std::string_view name) const { return member(name).size; }

  [[nodiscard]] Member array(std::string_view name, Index most_cells) const {
    constexpr Index kWidestCell = sizeof(long double);
    constexpr Index kLongestHeader = 10'000;  // that numpy.load accepts
    const ZipMember& found = member(name);
    Member array;
    array.file = fmt::format("{}, {}", contents_->name, name);
    if ((found.size - kLongestHeader) / kWidestCell > most_cells) {
      array.refuse(fmt::format("it unpacks to {}, far more than this matrix can hold.",
                               spell_bytes(static_cast<double>(found.size))));
    }
    const auto room = std::make_shared<Buffer>();
    static_cast<NpyArray&>(array) = npy_array(array.file, unzip(*contents_, found, *room, control_));
    array.owner = found.deflated ? core::Storage(room) : core::Storage(contents_);
    array.own_bytes = static_cast<Index>(room->size());
    return array;
  }

  [[nodiscard]] Member numbers(std::string_view name, Index most_cells) const {
    Member found = array(name, most_cells);
    require_numbers(found.file, found);
    if (name != "data.npy" && found.type.find_first_of("iu") != 0)
      found.refuse("it should hold whole numbers.");
    return found;
  }

  // Side by side, on threads.
  [[nodiscard]] std::vector<Member> all_numbers(const std::vector<std::string_view>& names,
                                                Index most_cells) const {
    auto bytes = static_cast<double>(contents_->bytes.size());
    for (const std::string_view name : names)
      bytes += member(name).deflated ? static_cast<double>(bytes_of(name)) : 0;
    check_memory(bytes, name(), control_);
    std::vector<Member> arrays(names.size());
    for_each_piece(control_, std::ssize(names),
                   [&](Index i, int) { arrays[i] = numbers(names[i], most_cells); });
    return arrays;
  }

  // What is left for the matrix, beside the archive and these.
  [[nodiscard]] Control control_beside(const std::vector<Member>& arrays) const {
    Control rest = control_;
    rest.memory_bytes -= static_cast<Index>(contents_->bytes.size());
    for (const Member& array : arrays) rest.memory_bytes -= array.own_bytes;
    return rest;
  }

 private:
  [[nodiscard]] const ZipMember& member(std::string_view name) const {
    const auto found = std::ranges::find(members_, name, &ZipMember::name);
    if (found != members_.end()) return *found;
    core::refuse(contents_->name,
                 fmt::format("this NumPy archive (.npz) has no {}, so it is no sparse matrix. Save one with "
                             "scipy.sparse.save_npz, or an array with numpy.save.",
                             name));
  }

  std::shared_ptr<Contents> contents_;
  const Control& control_;
  std::vector<ZipMember> members_;
};

// Older SciPy kept the name as UTF-32, whose zero bytes go.
std::string layout_of(const Archive& archive) {
  std::string name(archive.array("format.npy", kFewCells).cells);
  std::erase(name, '\0');
  return name;
}

SparseShape shape_of(const Archive& archive) {
  const Member array = archive.numbers("shape.npy", kFewCells);
  if (array.cell_count() != 2)
    array.refuse(
        fmt::format("the array has {}, where a matrix has 2.", counted(array.cell_count(), "dimension")));
  std::array<double, 2> sizes{};
  copy_numbers(array, 0, 2, sizes.data());
  const auto whole = [](double size) { return static_cast<Index>(std::min(size, 0x1p62)); };
  const SparseShape shape{whole(sizes[0]), whole(sizes[1])};
  if (const auto fault = fault_in(shape, archive.bytes_of("data.npy"))) core::refuse(archive.name(), *fault);
  return shape;
}

// An assembly may list a place once for each element that meets there, but never this often.
Index most_entries(SparseShape shape) {
  constexpr Index kMostRepeats = 4096;
  return std::min(shape.rows * shape.columns, std::numeric_limits<Index>::max() / 4 / kMostRepeats) *
         kMostRepeats;
}

// Where each of `count` rows or columns begins, and the last ends.
std::vector<Index> pointers_of(const Archive& archive, Index count, SparseShape shape) {
  const Member array = archive.numbers("indptr.npy", count + 1);
  if (array.cell_count() != count + 1) array.refuse("its length does not fit the matrix's shape.");
  const auto most = static_cast<double>(std::min(most_entries(shape), archive.bytes_of("data.npy")));
  std::vector<Index> pointers(count + 1);
  array.for_numbers(0, count + 1, [&](Index i, double pointer) {
    if (pointer > most || (i == 0 ? pointer != 0 : pointer < static_cast<double>(pointers[i - 1])))
      array.refuse("it must ascend from 0 to the number of entries.");
    pointers[i] = static_cast<Index>(pointer);
  });
  return pointers;
}

core::Storage allocate_cells(const Member& array, Index bytes, const Control& control) {
  check_memory(static_cast<double>(bytes), array.file, control);
  return core::allocate(bytes);
}

core::Storage values_of(const Member& array, Index count, const Control& control) {
  core::Storage taken = array.take_if<double>("f8", count);
  const core::Storage cells = taken ? taken : allocate_cells(array, count * Index{sizeof(double)}, control);
  auto* values = static_cast<double*>(cells.get());
  for_each_range(control, count, sizeof(double), [&](Index begin, Index end) {
    if (!taken) copy_numbers(array, begin, end - begin, values + begin);
    for (Index at = begin; at < end; ++at) std::ignore = array.finite(values[at]);
  });
  return cells;
}

core::Storage columns_of(const Member& array, Index count, Index columns, const Control& control) {
  core::Storage taken = array.take_if<std::int32_t>("i4", count);
  const core::Storage cells =
      taken ? taken : allocate_cells(array, count * Index{sizeof(std::int32_t)}, control);
  auto* indices = static_cast<std::int32_t*>(cells.get());
  for_each_range(control, count, sizeof(std::int32_t), [&](Index begin, Index end) {
    if (!taken)
      return array.for_numbers(begin, end,
                               [&](Index at, double number) { indices[at] = array.index(number, columns); });
    std::uint32_t most = 0;  // a negative index is then the largest
    for (Index at = begin; at < end; ++at) most = std::max(most, static_cast<std::uint32_t>(indices[at]));
    if (most >= columns) array.refuse_index(static_cast<std::int32_t>(most), columns);
  });
  return cells;
}

Value read_csr(const Archive& archive, SparseShape shape) {
  const auto pointers = std::make_shared<std::vector<Index>>(pointers_of(archive, shape.rows, shape));
  const Index entries = pointers->back();
  const std::vector<Member> arrays = archive.all_numbers({"data.npy", "indices.npy"}, entries);
  for (const Member& array : arrays) array.require_cells(entries);
  Control control = archive.control_beside(arrays);
  control.piece_bytes /= 8;  // ranges are sized for threads that write, and these mostly read
  Value matrix{.kind = TRIVET_SPARSE,
               .rows = shape.rows,
               .columns = shape.columns,
               .data = values_of(arrays[0], entries, control),
               .entries = entries,
               .row_offsets = {pointers, pointers->data()},
               .column_indices = columns_of(arrays[1], entries, shape.columns, control)};
  make_canonical(matrix, archive.name(), control);
  return matrix;
}

// Calls `fill(begin, end, entries)` on threads, for ranges of the `count` entries.
template <class Fill>
Value assemble_from(const Archive& archive, const std::vector<Member>& arrays, SparseShape shape, Index count,
                    Fill fill) {
  Control control = archive.control_beside(arrays);
  Buffer store;
  store.resize(count * sizeof(Entry), archive.name(), control);
  control.memory_bytes -= static_cast<Index>(store.size());
  const std::span entries(store.as<Entry>(), count);
  for_each_range(control, count, sizeof(Entry),
                 [&](Index begin, Index end) { fill(begin, end, entries.data()); });
  return assemble(runs_of(entries, control), shape, archive.name(), control);
}

Value read_csc(const Archive& archive, SparseShape shape) {
  const std::vector<Index> pointers = pointers_of(archive, shape.columns, shape);
  const std::vector<Member> arrays = archive.all_numbers({"data.npy", "indices.npy"}, pointers.back());
  for (const Member& array : arrays) array.require_cells(pointers.back());
  return assemble_from(archive, arrays, shape, pointers.back(), [&](Index begin, Index end, Entry* entries) {
    arrays[0].for_numbers(begin, end,
                          [&](Index at, double value) { entries[at].value = arrays[0].finite(value); });
    arrays[1].for_numbers(begin, end,
                          [&](Index at, double row) { entries[at].row = arrays[1].index(row, shape.rows); });
    set_columns(pointers, begin, end, entries);
  });
}

// Rows and columns are two arrays, or the two rows of one.
Value read_coo(const Archive& archive, SparseShape shape) {
  const bool paired = archive.has("coords.npy");
  const std::vector<std::string_view> names =
      paired ? std::vector<std::string_view>{"data.npy", "coords.npy"}
             : std::vector<std::string_view>{"data.npy", "row.npy", "col.npy"};
  Index most = most_entries(shape);
  for (const std::string_view name : names) most = std::min(most, archive.bytes_of(name));
  const std::vector<Member> arrays = archive.all_numbers(names, 2 * most);
  const Index count = arrays[0].cell_count();
  const Member& rows = arrays[1];
  const Member& columns = arrays.back();
  const Index lead = paired ? count : 0;
  if (rows.cell_count() != lead + count || columns.cell_count() != lead + count || rows.by_columns)
    arrays[0].refuse("its length is not that of the rows and columns.");
  return assemble_from(archive, arrays, shape, count, [&](Index begin, Index end, Entry* entries) {
    arrays[0].for_numbers(begin, end,
                          [&](Index at, double value) { entries[at].value = arrays[0].finite(value); });
    rows.for_numbers(begin, end,
                     [&](Index at, double row) { entries[at].row = rows.index(row, shape.rows); });
    columns.for_numbers(lead + begin, lead + end, [&](Index at, double column) {
      entries[at - lead].column = columns.index(column, shape.columns);
    });
  });
}

// CSR of dense blocks, which are the last two dimensions of the data.
Value read_bsr(const Archive& archive, SparseShape shape) {
  const std::vector<Member> arrays = archive.all_numbers({"data.npy", "indices.npy"}, most_entries(shape));
  const Member& data = arrays[0];
  const auto divides = [](Index side, Index whole) { return side > 0 && whole % side == 0; };
  if (data.shape.size() != 3 || !divides(data.shape[1], shape.rows) || !divides(data.shape[2], shape.columns))
    data.refuse("its blocks do not fit the matrix's shape.");
  const Index height = data.shape[1];
  const Index width = data.shape[2];
  const std::vector<Index> pointers = pointers_of(archive, shape.rows / height, shape);
  const Index blocks = pointers.back();
  if (data.shape[0] != blocks) data.refuse("its length is not the number of blocks.");
  arrays[1].require_cells(blocks);
  // Each block's place, turned, since the pointers are to rows.
  std::vector<Entry> turned(blocks);
  set_columns(pointers, 0, blocks, turned.data());
  arrays[1].for_numbers(0, blocks, [&](Index at, double column) {
    turned[at].row = arrays[1].index(column, shape.columns / width);
  });
  return assemble_from(
      archive, arrays, shape, data.cell_count(), [&](Index begin, Index end, Entry* entries) {
        data.for_numbers(begin, end, [&](Index at, double value) {
          const Entry& block = turned[data.by_columns ? at % blocks : at / (height * width)];
          const Index row = (data.by_columns ? at / blocks : at / width) % height;
          const Index column = data.by_columns ? at / (blocks * height) : at % width;
          entries[at] = {static_cast<std::int32_t>(block.column * height + row),
                         static_cast<std::int32_t>(block.row * width + column), data.finite(value)};
        });
      });
}

// Row d of the data is a diagonal, whose cell j stands at (j - offsets[d], j). Its zeros are no entries, and
// its cells outside the matrix mean nothing.
Value read_dia(const Archive& archive, SparseShape shape) {
  const std::vector<Member> arrays = archive.all_numbers({"data.npy", "offsets.npy"}, most_entries(shape));
  const Member& data = arrays[0];
  const Index diagonals = arrays[1].cell_count();
  if (data.shape.size() != 2 || data.shape[0] != diagonals)
    data.refuse("it should have a row for each offset.");
  const Control control = archive.control_beside(arrays);
  Buffer store;
  store.resize(data.cell_count() * sizeof(Entry) + diagonals * sizeof(double), archive.name(), control);
  double* offsets = store.as<double>();
  Entry* entries = reinterpret_cast<Entry*>(offsets + diagonals);
  copy_numbers(arrays[1], 0, diagonals, offsets);
  Index count = 0;
  data.for_numbers(0, data.cell_count(), [&](Index at, double value) {
    const Index column = data.by_columns ? at / diagonals : at % data.shape[1];
    const double row =
        static_cast<double>(column) - offsets[data.by_columns ? at % diagonals : at / data.shape[1]];
    if (value != 0 && column < shape.columns && row >= 0 && row < static_cast<double>(shape.rows))
      entries[count++] = {static_cast<std::int32_t>(row), static_cast<std::int32_t>(column),
                          data.finite(value)};
  });
  return assemble(runs_of({entries, entries + count}, control), shape, archive.name(), control);
}

std::vector<std::string> remarks_in(const Archive& archive, Index rows) {
  constexpr Index kLongestRemarkOfARow = 256;
  std::vector<std::string> remarks;
  if (!archive.has(kRemarks)) return remarks;
  const Member array = archive.array(kRemarks, rows * kLongestRemarkOfARow);
  for (std::string_view text = array.cells; !text.empty();) remarks.emplace_back(take_line(text));
  return remarks;
}

template <class Cell>
void add_vector(ZipWriter& zip, std::string_view name, std::string_view type, const Cell* cells,
                Index count) {
  zip.add(name, npy_header(type, {&count, 1}), {reinterpret_cast<const char*>(cells), count * sizeof(Cell)});
}

}  // namespace

bool is_npz(std::string_view bytes) {
  constexpr std::array<std::string_view, 9> kNames{"indices.npy", "indptr.npy", "offsets.npy",
                                                   "row.npy",     "col.npy",    "coords.npy",
                                                   "format.npy",  "shape.npy",  "data.npy"};
  return std::ranges::count(kNames, first_zip_name(bytes)) > 0;
}

Table read_npz(Contents contents, const ReadOptions& /*options*/, const Control& control) {
  struct Layout {
    std::string_view name;
    Value (*read)(const Archive& archive, SparseShape shape);
  };
  constexpr std::array kLayouts{Layout{"csr", read_csr}, Layout{"csc", read_csc}, Layout{"coo", read_coo},
                                Layout{"bsr", read_bsr}, Layout{"dia", read_dia}};
  const Archive archive(std::move(contents), control);
  const std::string name = layout_of(archive);
  const auto* layout = std::ranges::find(kLayouts, name, &Layout::name);
  if (layout == kLayouts.end())
    core::refuse(archive.name(),
                 fmt::format("the sparse format {} is not known. Save it as csr.", excerpt(name)));
  Table table = table_of_value(archive.name(), layout->read(archive, shape_of(archive)));
  table.remarks = remarks_in(archive, table.rows());
  return table;
}

void write_npz(OutputFile& file, const Value& matrix, std::span<const std::string> remarks,
               const Control& control) {
  ZipWriter zip([&](std::string_view bytes) {
    check_stop(control);
    file.write(bytes);
  });
  add_vector(zip, "indices.npy", "<i4", column_indices(matrix), matrix.entries);
  const std::span<const Index> offsets = row_offsets(matrix);
  // SciPy gives both arrays of indices the wider type, and much of scikit-learn takes only int32.
  if (matrix.entries <= std::numeric_limits<std::int32_t>::max()) {
    const std::vector<std::int32_t> narrow(offsets.begin(), offsets.end());
    add_vector(zip, "indptr.npy", "<i4", narrow.data(), std::ssize(narrow));
  } else {
    add_vector(zip, "indptr.npy", "<i8", offsets.data(), std::ssize(offsets));
  }
  zip.add("format.npy", npy_header("|S3", {}), "csr");
  const std::array shape{matrix.rows, matrix.columns};
  add_vector(zip, "shape.npy", "<i8", shape.data(), std::ssize(shape));
  add_vector(zip, "data.npy", "<f8", matrix.cells<double>().data(), matrix.entries);
  if (const std::string text = core::joined({remarks.begin(), remarks.end()}, "\n"); !text.empty())
    add_vector(zip, kRemarks, "|u1", text.data(), std::ssize(text));
  zip.finish();
}

}  // namespace trivet::files
