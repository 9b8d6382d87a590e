#include "core/formats/read.hpp"

#include <algorithm>
#include <array>

#include "core/data/column_rules.hpp"
#include "core/formats/arff.hpp"
#include "core/formats/delimited/delimited.hpp"
#include "core/formats/foreign.hpp"
#include "core/formats/harwell_boeing.hpp"
#include "core/formats/matrix_market.hpp"
#include "core/formats/npy.hpp"
#include "core/formats/npz.hpp"
#include "core/formats/triangle.hpp"
#include "core/formats/triplet_lines.hpp"
#include "core/formats/tsplib.hpp"

namespace trivet::files {
namespace {

struct Reader {
  bool (*recognises)(std::string_view bytes);
  Table (*read)(Contents contents, const ReadOptions& options, const Control& control);
  bool obeys_skip = false;    // it begins below the lines that the option `skip` passes over
  bool needs_matrix = false;  // a table may have the same bytes, so it waits for `ReadOptions::is_matrix`
};

// The registry. The first reader that recognises a file reads it; delimited text has no mark, so it is last.
constexpr std::array kReaders{Reader{is_npy, read_npy},
                              Reader{is_npz, read_npz},
                              Reader{is_matrix_market, read_matrix_market},
                              Reader{is_harwell_boeing, read_harwell_boeing},
                              Reader{is_arff, read_arff, true},
                              Reader{is_tsplib, read_tsplib, true},
                              Reader{is_triplet_lines, read_triplet_lines, true, true},
                              Reader{is_triangle, read_triangle, true},
                              Reader{[](std::string_view) { return true; }, read_delimited}};

// The options that describe a table are the table reader's to obey.
bool takes_plain_matrix(const ReadOptions& options) {
  return options.is_matrix && options.header != true && options.separator.empty() &&
         options.decimal.empty() && options.encoding.empty() && !options.gaps;
}

}  // namespace

Table read_table(Contents contents, const ReadOptions& options, const Control& control) {
  if (!is_npz(contents.bytes.view())) refuse_if_foreign(contents);
  const Reader& reader = *std::ranges::find_if(kReaders, [&](const Reader& r) {
    const std::string_view bytes = without_byte_order_mark(contents.bytes.view());
    if (r.needs_matrix && !takes_plain_matrix(options)) return false;
    return r.recognises(r.obeys_skip ? without_lines(bytes, options.skip.value_or(0)) : bytes);
  });
  Table table = reader.read(std::move(contents), options, control);
  apply_table_rules(table, control);
  for (const std::string& name : options.categorical) table.make_categorical(table.index_of(name));
  return table;
}

Table read_table(const std::filesystem::path& path, const ReadOptions& options, const Control& control) {
  return read_table(load(path, control), options, control);
}

}  // namespace trivet::files
