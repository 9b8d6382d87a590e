// Reads what a shared object exports, without loading it.
#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "core/base/wording.hpp"
#include "core/verify/checks.hpp"

namespace trivet::verify {
namespace {

template <class T>
T read_at(std::ifstream& file, std::uint64_t offset) {
  T item{};
  if (!file.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&item), sizeof item))
    throw Failure("it is not a whole shared object");
  return item;
}

std::vector<std::string> exported_symbols(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
    throw Failure("it is not a 64-bit shared object");
  const auto section = [&](std::uint64_t index) {
    return read_at<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  std::vector<std::string> names;
  for (int index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_DYNSYM) continue;
    const std::uint64_t texts = section(table.sh_link).sh_offset;
    for (std::uint64_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = read_at<Elf64_Sym>(file, table.sh_offset + at);
      if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) continue;
      std::getline(file.seekg(static_cast<std::streamoff>(texts + symbol.st_name)), names.emplace_back(),
                   '\0');
    }
  }
  return names;
}

}  // namespace

std::string check_symbols(const Subject& subject) {
  constexpr std::size_t kMostShown = 3;
  std::vector<std::string> names = exported_symbols(subject.file);
  if (std::erase(names, "trivet_plugin_entry") == 0) throw Failure("it does not export trivet_plugin_entry");
  if (names.empty()) return "";
  throw Failure(
      fmt::format("it also exports {}, which may clash with another's. trivet_add_plugin hides them",
                  core::listed(names, kMostShown)));
}

}  // namespace trivet::verify
