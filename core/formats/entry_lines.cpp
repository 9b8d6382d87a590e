#include "core/formats/entry_lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"

namespace trivet::files {

std::string_view EntryScanner::word() const {
  return {at_, std::find_if(at_, end_, [&](char c) { return ends_word(c); })};
}

// numpy.savetxt and MATLAB write indices as reals.
Index EntryScanner::unusual_index(const char* what, Index least, Index most) const {
  const double number = read_number(word(), {}).value_or(NAN);
  if (!is_whole_within(number, least, most))
    refuse_word(fmt::format("is not a {} from {} to {}", what, least, most));
  return static_cast<Index>(number);
}

double EntryScanner::unusual_value() const {
  const auto number = read_fortran_number(word());
  if (!number && (word().starts_with('(') || word().ends_with('j') || word().ends_with('i')))
    refuse_word("is complex. Only real matrices are read");
  if (!number || !std::isfinite(*number)) refuse_word("is not a finite number");
  return *number;
}

void EntryScanner::refuse_word(std::string_view what) const {
  source_.refuse(at_,
                 word().empty() ? "the entry is cut short." : fmt::format("{} {}.", excerpt(word()), what));
}

EntryRuns read_entry_runs(const Source& source, Index pieces, Index room, double matrix_bytes,
                          const Control& control,
                          const std::function<void(Index, std::vector<Entry>&)>& read) {
  check_memory(std::max(static_cast<double>(source.text.size()), matrix_bytes) +
                   static_cast<double>(room * sizeof(Entry)),
               source.name, control);
  EntryRuns result{.runs = std::vector<Run>(pieces)};
  result.store.resize(room * sizeof(Entry), source.name, control);
  std::vector<std::vector<Entry>> scratch(workers_for(control, pieces));
  std::atomic<Index> found = 0;
  for_each_piece(control, pieces, [&](Index piece, int worker) {
    auto entries = std::move(scratch[worker]);  // out of the cache line that the other workers' lie in
    entries.clear();
    read(piece, entries);
    if (const Index first = found.fetch_add(std::ssize(entries)); first + std::ssize(entries) <= room) {
      Run& run = result.runs[piece] = Run(entries);
      run.entries = {result.store.as<Entry>() + first, entries.size()};
      std::ranges::copy(entries, run.entries.begin());
    }
    scratch[worker] = std::move(entries);
  });
  result.found = found;
  return result;
}

}  // namespace trivet::files
