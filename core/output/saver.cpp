#include "core/output/saver.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/output/blocks.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

namespace fs = std::filesystem;

using files::destination_of;

bool climbs(const fs::path& path) { return std::find(path.begin(), path.end(), "..") != path.end(); }

void check_confined(const OutputPlan& output, const fs::path& file, const fs::path& out) {
  const fs::path within = destination_of(file).lexically_relative(destination_of(out.empty() ? "." : out));
  if (!climbs(output.path) && !output.path.is_absolute() && !climbs(within)) return;
  refuse(output.place,
         fmt::format("{} lies outside the output folder, and a pipeline writes only there. Choose "
                     "that folder with --out.",
                     files::excerpt(output.path.string())));
}

// The first column of an input that `part` would write as text.
std::optional<Index> first_text_column(const Reference& part, const files::Table& table) {
  const auto is_text = [&](Index c) { return table.columns[c].kind == files::ColumnKind::kText; };
  if (!part.part.empty()) {
    const Index column = find_column(table, part.part, part.place);
    return is_text(column) ? std::optional(column) : std::nullopt;
  }
  for (Index column = 0; column < std::ssize(table.columns); ++column) {
    if (is_text(column)) return column;
  }
  return std::nullopt;
}

void check_fits_npy(const Plan& plan, const Reference& part, const Workspace& workspace,
                    const std::string& place) {
  if (part.step) {  // classes are text if the labels that they come from are
    const StepPlan& step = plan.steps[*part.step];
    if (find_named(step.declaration->outputs, part.part)->role != TRIVET_ROLE_CLASSES) return;
    for (const Argument& argument : step.arguments) {
      const Reference& labels = argument.reference;
      if (argument.form != TRIVET_FORM_LABELS) continue;
      if (!labels.part.empty() || workspace.data(labels).value().columns == 1)
        check_fits_npy(plan, labels, workspace, place);
    }
    return;
  }
  const files::Table& table = *workspace.data(part).table;
  if (const auto column = first_text_column(part, table); column && table.text) {
    refuse(place, fmt::format("{} of {} is text, which .npy cannot hold. Write .csv.",
                              files::excerpt(table.column_name(*column)), table.name));
  }
}

// An output with no role may be of any kind, so its format is checked only as it is written.
void check_sparse_format(const Plan& plan, const Reference& part, const OutputPlan& output, bool sparse) {
  if (!part.step) return;
  const trivet_role role = find_named(plan.steps[*part.step].declaration->outputs, part.part)->role;
  if (is_sparse(role) && (!sparse || output.parts.size() > 1))
    refuse(output.place, fmt::format("{} is a sparse matrix. Write it alone, as .mtx or .npz.", part.text()));
  if (!is_sparse(role) && role != TRIVET_ROLE_NONE && sparse)
    refuse(output.place, fmt::format("{} is not a sparse matrix. Write .csv or .npy.", part.text()));
}

void check_side_by_side(const OutputPlan& output, Workspace& workspace) {
  const auto describe = [&](const Reference& part) {
    const std::optional<Index> rows = workspace.rows_in_file(part);
    return fmt::format("{} has {}", part.text(), rows ? counted(*rows, "row") : "rows of its own");
  };
  const Reference& first = output.parts.front();
  for (const Reference& part : output.parts) {
    if (workspace.rows_in_file(part) == workspace.rows_in_file(first)) continue;
    refuse(output.place,
           fmt::format("{} and {}, so they cannot stand side by side.", describe(first), describe(part)));
  }
}

}  // namespace

void check_destination(const Plan& plan, const fs::path& file, const std::string& place) {
  std::error_code absent;
  const auto is = [&](const fs::path& read) {
    return fs::is_regular_file(file, absent) &&
           fs::equivalent(file, read == "-" ? "/dev/stdin" : read, absent);
  };
  if (is(plan.file) || std::ranges::any_of(plan.inputs, is, &InputPlan::path))
    refuse(place, fmt::format("{} is an input of this run, and would be overwritten.", file.string()));
  try {
    files::check_writable(file);
  } catch (const BadInput& error) {
    refuse(place, error.what());
  }
}

RunResult run(const Plan& plan, Host& host, const RunOptions& options) {
  Saver saver(plan, options, host.ranks().leads());
  try {
    RunResult result = run(plan, host, options, saver);
    result.written = saver.written();
    return result;
  } catch (const Error& error) {
    throw Error(error.status(), error.what() + saver.account());
  } catch (const std::bad_alloc&) {
    throw Failure("the memory ran out." + saver.account());
  }
}

void check(const Plan& plan, Host& host, const RunOptions& options) {
  check(plan, host, options, Saver(plan, options, host.ranks().leads()));
}

Saver::Saver(const Plan& plan, const RunOptions& options, bool leads) : plan_(plan), options_(options) {
  if (!leads) return;
  std::set<fs::path> destinations;
  for (const OutputPlan& output : plan.outputs) {
    const fs::path path = options.out / output.path;
    if (output.confined) check_confined(output, path, options.out);
    check_destination(plan, path, output.place);
    try {
      files::format_of(path);
    } catch (const BadInput& error) {
      refuse(output.place, error.what());
    }
    std::error_code absent;
    if (!destinations.insert(destination_of(path)).second && !fs::is_other(path, absent)) {
      refuse(output.place,
             fmt::format("{} would be written twice. For values side by side, list them together.",
                         path.string()));
    }
    files_.push_back({&output, path, fs::is_regular_file(path, absent) && !files::is_standard_output(path)});
  }
  announce();
}

void Saver::check_contents(Workspace& workspace) const {
  for (const File& file : files_) {
    for (const Reference& part : file.output->parts) {
      if (!part.step && !part.part.empty()) find_column(*workspace.data(part).table, part.part, part.place);
      const files::Format format = files::format_of(file.path);
      if (format == files::Format::kNpy) check_fits_npy(plan_, part, workspace, file.output->place);
      check_sparse_format(plan_, part, *file.output, files::is_sparse(format));
    }
    check_side_by_side(*file.output, workspace);
  }
}

void Saver::write_after(std::size_t step, const Workspace& workspace) {
  // One file that cannot be made must not cost the step's other results.
  std::exception_ptr first_failure;
  for (File& file : files_) {
    if (file.output->last_step != step) continue;
    try {
      const auto blocks = lay_out(*file.output, files::format_of(file.path), workspace);
      files::OutputFile draft(file.path);
      files::write(draft, blocks, workspace.control());
      draft.commit();
      file.written = true;
      announce();
    } catch (const Stopped&) {
      throw;
    } catch (const Error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (first_failure) std::rethrow_exception(first_failure);
}

std::vector<fs::path> Saver::written() const {
  std::vector<fs::path> paths;
  for (const File& file : files_) {
    if (file.written) paths.push_back(file.path);
  }
  return paths;
}

std::string Saver::account() const {
  std::vector<std::string> fresh;
  std::vector<std::string> stale;
  for (const File& file : files_) {
    if (file.written || file.existed) (file.written ? fresh : stale).push_back(file.path);
  }
  std::string text;
  if (!fresh.empty()) text += "\nWritten by this run: " + listed(fresh, fresh.size());
  if (!stale.empty()) text += "\nLeft from an earlier run: " + listed(stale, stale.size());
  return text;
}

void Saver::announce() const {
  if (options_.files_changed) options_.files_changed(account());
}

}  // namespace trivet::core
