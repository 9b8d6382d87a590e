#include "core/cli/listings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/output/summary.hpp"
#include "core/pipeline/parameters.hpp"
#include "core/plugin/declaration_rules.hpp"
#include "core/run/machine.hpp"

namespace trivet::cli {
namespace {

using Texts = std::vector<std::string>;

// By trivet_form, which counts from 1.
constexpr std::array kForms{"a table", "a table",   "a column",        "a column",
                            "a table", "distances", "a sparse matrix", "a tree"};

std::string section(const std::string& title, const std::vector<Texts>& rows) {
  return rows.empty() ? "" : fmt::format("\n{}:\n{}", title, core::tabulate(rows, "  "));
}

void note_once(Texts& notes, const std::string& note) {
  if (std::ranges::count(notes, note) == 0) notes.push_back(note);
}

// Those with a device here. `problems` gets the reasons of the others.
Texts usable_backends(core::Catalog& catalog, Texts& problems) {
  Texts usable;
  for (const std::string& backend : catalog.backends()) {
    try {
      if (catalog.backend(backend).count_devices() > 0) usable.push_back(backend);
    } catch (const BadInput& error) {
      problems.push_back(core::placed(backend, error.what()));
    }
  }
  return usable;
}

Texts list_row(core::Catalog& catalog, const std::string& algorithm, const Texts& usable, Texts& problems) {
  Texts served;
  std::string help = "(unusable)";
  for (const std::string& backend : catalog.backends()) {
    try {
      if (std::ranges::count(usable, backend) == 0) {
        if (!catalog.file(algorithm, backend).empty()) served.push_back("(" + backend + ")");
      } else if (catalog.pair(algorithm, backend) != nullptr) {
        served.push_back(backend);
      }
    } catch (const BadInput& error) {
      note_once(problems, error.what());
    }
  }
  try {
    help = catalog.declaration(algorithm).help;
  } catch (const BadInput& error) {
    note_once(problems, error.what());
  }
  return {algorithm, core::joined(served, " "), help};
}

Texts describe(const Input& input) {
  std::string terms = kForms.at(input.form - 1);
  if (input.form == TRIVET_FORM_SPARSE && core::accepts(input, TRIVET_VECTOR)) terms += " or a vector";
  if (!input.instead_of.empty()) {
    terms += ((input.flags & TRIVET_OR_BESIDE) != 0 ? ", instead of or beside " : ", instead of ") +
             spell_flag(input.instead_of);
  } else if ((input.flags & TRIVET_OPTIONAL) != 0) {
    terms += ", optional";
  }
  return {spell_flag(input.name), fmt::format("{} ({})", input.help, terms)};
}

Texts describe(const Parameter& parameter) {
  std::string terms = core::allowed_values(parameter);
  if ((parameter.flags & TRIVET_LIST) != 0) terms += ", or a list";
  if (parameter.fallback) {
    terms += "; default " + core::spelt(*parameter.fallback);
  } else {
    terms += (parameter.flags & TRIVET_OPTIONAL) != 0 ? "; optional" : "; required";
  }
  return {spell_flag(parameter.name), fmt::format("{} ({})", parameter.help, terms)};
}

Texts describe(const Output& output) { return {output.name, output.help}; }
Texts describe(const Figure& figure) { return {figure.name, figure.help}; }

template <class Item>
std::string section_of(const std::string& title, const std::vector<Item>& items) {
  std::vector<Texts> rows;
  for (const Item& item : items) rows.push_back(describe(item));
  return section(title, rows);
}

}  // namespace

std::string list_algorithms(core::Host& host) {
  core::Catalog& catalog = host.catalog();
  Texts problems;
  const Texts usable = usable_backends(catalog, problems);
  std::vector<Texts> rows{{"algorithm", "backends", "does"}};
  for (const std::string& algorithm : catalog.algorithms())
    rows.push_back(list_row(catalog, algorithm, usable, problems));
  std::string text = core::tabulate(rows);
  if (!problems.empty()) text += "\nUnusable here:\n  " + core::joined(problems, "\n  ") + "\n";
  return text + "\nPlugin folders: " + core::joined({catalog.folders().begin(), catalog.folders().end()}) +
         "\n";
}

std::string list_devices(core::Host& host) {
  std::vector<Texts> rows{{"backend", "device", "is"}};
  for (const std::string& backend : host.catalog().backends()) {
    try {
      const int count = host.catalog().backend(backend).count_devices();
      for (int ordinal = 0; ordinal < count; ++ordinal) {
        const trivet_device& device = host.open({backend, ordinal, core::usable_cores()});
        const Index free = device.ordinal >= 0 ? device.memory_bytes : core::available_memory();
        rows.push_back(
            {backend, std::to_string(ordinal),
             fmt::format("{}, {} free", device.description, files::spell_bytes(static_cast<double>(free)))});
      }
    } catch (const BadInput& error) {
      rows.push_back({backend, "-", fmt::format("unusable: {}", error.what())});
    }
  }
  return core::tabulate(rows);
}

std::string describe(const Declaration& declaration) {
  return fmt::format("{}: {}\n", declaration.name, declaration.help) +
         section_of("Inputs, each FILE or FILE:COLUMN", declaration.inputs) +
         section_of("Parameters", declaration.parameters) +
         section_of("Outputs, for --save OUTPUT=FILE", declaration.outputs) +
         section_of("Figures", declaration.figures);
}

std::string describe_flags(const std::string& title, const std::vector<Flag>& flags) {
  std::vector<Texts> rows;
  for (const Flag& flag : flags) rows.push_back({spell_flag(flag.name) + " " + flag.value, flag.help});
  return section(title, rows);
}

}  // namespace trivet::cli
