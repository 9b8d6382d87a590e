#include "core/formats/foreign.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"

namespace trivet::files {
namespace {

using namespace std::string_view_literals;

struct Foreign {
  std::string_view magic;
  std::string_view name;
  std::string_view cure;
  std::string_view holds = {};  // near its start, if the magic alone does not tell
};

// The reader does not know what the step takes, so a container's cure covers all that it may hold.
constexpr std::string_view kSheet = "Save the sheet as CSV";
constexpr std::string_view kUnpack = "Unpack it, or pack it with gzip";
constexpr std::string_view kArrays =
    "Load it in Python, and save a table as CSV, an array with numpy.save or a sparse matrix with "
    "scipy.io.mmwrite";
constexpr std::string_view kFromR =
    "Load it in R, and save a table with write.csv(x), distances with write.csv(as.matrix(x)) or a sparse "
    "matrix with Matrix::writeMM";
constexpr std::string_view kFromArrow = "Convert it with pandas.read_feather(FILE).to_csv(NEW, index=False)";
constexpr std::string_view kExport = "Export the table as CSV";

constexpr std::array kForeign{
    Foreign{kZipMagic, "an OpenDocument spreadsheet (.ods)", kSheet, "opendocument.spreadsheet"},
    Foreign{kZipMagic, "a NumPy archive (.npz)", kArrays, ".npy"},
    Foreign{kZipMagic, "an Excel workbook (.xlsx)", kSheet, ".xml"},
    Foreign{kZipMagic, "a zip archive, such as .xlsx or .npz", "Unpack it, or save the table as CSV"},
    Foreign{"\xd0\xcf\x11\xe0", "an Excel workbook (.xls)", kSheet},
    Foreign{"MATLAB 7.3 MAT-file", "a MATLAB file (.mat) of version 7.3",
            "Save it again with -v7, load that with scipy.io.loadmat, and save an array with numpy.save or a "
            "sparse matrix with scipy.io.mmwrite"},
    Foreign{"MATLAB 5.0 MAT-file", "a MATLAB file (.mat)",
            "Load it with scipy.io.loadmat, and save an array with numpy.save or a sparse matrix with "
            "scipy.io.mmwrite"},
    Foreign{"# Created by Octave", "an Octave file of a sparse matrix",
            "Save it again with -v7, and convert that with scipy.io.loadmat and scipy.io.mmwrite",
            "# type: sparse"},
    Foreign{"\x89HDF\r\n", "an HDF5 file",
            "Load it with h5py, and save an array with numpy.save or a sparse matrix with scipy.io.mmwrite"},
    Foreign{"CDF\x01", "a NetCDF file", kArrays},
    Foreign{"CDF\x02", "a NetCDF file", kArrays},
    Foreign{"\x80\x04\x95", "a Python pickle", kArrays},
    Foreign{"\x80\x05\x95", "a Python pickle", kArrays},
    Foreign{"PAR1\x15", "a Parquet file",
            "Convert it with pandas.read_parquet(FILE).to_csv(NEW, index=False)"},
    Foreign{"ARROW1\0\0"sv, "an Arrow or Feather file", kFromArrow},
    Foreign{"X\n\0\0\0"sv, "an R object (.rds)", kFromR},
    Foreign{"RDX2\nX\n", "an R workspace (.RData)", kFromR},
    Foreign{"RDX3\nX\n", "an R workspace (.RData)", kFromR},
    Foreign{"$FL2@(#)", "an SPSS file (.sav)", kExport},
    Foreign{"<stata_dta>", "a Stata file (.dta)", kExport},
    Foreign{"SQLite format 3\0"sv, "an SQLite database", kExport},
    Foreign{"<?xml", "XML", kExport},
    Foreign{"{\"", "JSON", kExport},
    Foreign{"[{", "JSON", kExport},
    Foreign{"BZh", "packed by bzip2", kUnpack, "1AY&SY"},
    Foreign{"\3757zXZ", "packed by xz", kUnpack},
    Foreign{"\x28\xb5\x2f\xfd", "packed by zstd", kUnpack}};

// The numbers of sequences and of sites, then a name and its sequence.
bool is_phylip_alignment(std::string_view head) {
  constexpr std::size_t kLeastSites = 10;
  const auto sizes = words_in(take_line(head));
  const auto first = words_in(take_line(head));
  const auto is_count = [](std::string_view word) {
    return word.find_first_not_of("0123456789") == word.npos;
  };
  const auto is_sequence = [](std::string_view word) {
    return word.size() >= kLeastSites &&
           word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZacgtun-?*") == word.npos;
  };
  return sizes.size() == 2 && std::ranges::all_of(sizes, is_count) && first.size() > 1 &&
         std::any_of(first.begin() + 1, first.end(), is_sequence);
}

}  // namespace

void refuse_if_foreign(const Contents& contents) {
  constexpr std::size_t kHeadBytes = 256;
  const std::string_view head = contents.bytes.view().substr(0, kHeadBytes);
  const auto refuse = [&](std::string_view name, std::string_view cure) {
    throw BadInput(fmt::format("{}: this is {}. {}.", contents.name, name, cure));
  };
  for (const Foreign& format : kForeign) {
    if (head.starts_with(format.magic) && head.find(format.holds) != std::string_view::npos)
      refuse(format.name, format.cure);
  }
  if (is_phylip_alignment(head))
    refuse("a PHYLIP alignment", "Give the distances that dnadist or protdist makes of it");
}

}  // namespace trivet::files
