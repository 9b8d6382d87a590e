// What a good declaration has, beyond what the host needs to load it.
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/pipeline/parameters.hpp"
#include "core/verify/checks.hpp"

namespace trivet::verify {
namespace {

auto fields(const Input& i) {
  return std::tie(i.name, i.help, i.form, i.flags, i.instead_of, i.rows_of, i.columns_of, i.table_when,
                  i.kinds);
}
auto fields(const Parameter& p) {
  return std::tie(p.name, p.help, p.type, p.flags, p.least, p.most, p.choices, p.fallback);
}
auto fields(const Output& o) { return std::tie(o.name, o.help, o.role, o.rows_of, o.refers_to, o.tolerance); }
auto fields(const Figure& f) { return std::tie(f.name, f.help, f.tolerance); }

void check_terms(const Input& /*input*/) {}

void check_terms(const Parameter& parameter) {
  if (!(parameter.least <= parameter.most))
    throw Failure(fmt::format("the range of \"{}\" is empty", parameter.name));
  if (parameter.fallback)
    core::checked_values(parameter, {.values = {*parameter.fallback}, .place = "a default is not allowed"});
}

template <class Result>
void check_terms(const Result& result) {
  if (!(result.tolerance >= 0)) throw Failure(fmt::format("the tolerance of \"{}\" is below 0", result.name));
}

// `serial` holds what the serial plugin declares in their place.
template <class Item>
void check_items(const std::vector<Item>& items, const std::vector<Item>& serial) {
  for (const Item& item : items) {
    if (item.help.empty()) throw Failure(fmt::format("\"{}\" has no help", item.name));
    check_terms(item);
  }
  const auto [ours, theirs] = std::ranges::mismatch(
      items, serial, [](const Item& a, const Item& b) { return fields(a) == fields(b); });
  if (ours == items.end() && theirs == serial.end()) return;
  throw Failure(fmt::format("it and the serial plugin declare \"{}\" differently",
                            ours != items.end() ? ours->name : theirs->name));
}

}  // namespace

std::string check_declaration(const Subject& subject) {
  const core::AlgorithmPlugin& plugin = *subject.catalog.pair(subject.name, subject.backend);
  const Declaration& declaration = plugin.declaration;
  const Declaration& serial = subject.catalog.file(subject.name, core::kSerial).empty()
                                  ? declaration
                                  : subject.catalog.pair(subject.name, core::kSerial)->declaration;
  if (declaration.help.empty()) throw Failure("the algorithm has no help");
  if ((plugin.abi.prepare == nullptr) != (plugin.abi.release == nullptr))
    throw Failure("it has only one of prepare and release");
  check_items(declaration.inputs, serial.inputs);
  check_items(declaration.parameters, serial.parameters);
  check_items(declaration.outputs, serial.outputs);
  check_items(declaration.figures, serial.figures);
  return "";
}

std::string check_extension(const Subject& subject) {
  const void* functions = core::load_extension(subject.file);
  if (functions == nullptr || *static_cast<const std::size_t*>(functions) <= sizeof(std::size_t))
    throw Failure("it offers no function");
  return "";
}

}  // namespace trivet::verify
