#include "core/formats/read.hpp"

#include <algorithm>
#include <array>

#include "core/data/column_rules.hpp"
#include "core/formats/delimited/delimited.hpp"
#include "core/formats/matrix_market.hpp"
#include "core/formats/npy.hpp"

namespace trivet::files {
namespace {

struct Reader {
  bool (*recognises)(std::string_view bytes);
  Table (*read)(Contents contents, const ReadOptions& options, const Control& control);
};

// The registry. The first reader that recognises a file reads it; delimited text has no mark, so it is last.
constexpr std::array kReaders{Reader{is_npy, read_npy}, Reader{is_matrix_market, read_matrix_market},
                              Reader{[](std::string_view) { return true; }, read_delimited}};

}  // namespace

Table read_table(Contents contents, const ReadOptions& options, const Control& control) {
  const Reader& reader =
      *std::ranges::find_if(kReaders, [&](const Reader& r) { return r.recognises(contents.bytes.view()); });
  Table table = reader.read(std::move(contents), options, control);
  apply_table_rules(table, control);
  for (const std::string& name : options.categorical) table.make_categorical(table.index_of(name));
  return table;
}

Table read_table(const std::filesystem::path& path, const ReadOptions& options, const Control& control) {
  return read_table(load(path, control), options, control);
}

}  // namespace trivet::files
