// What the host requires of a plugin's declaration.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "trivet/declaration.hpp"

namespace trivet::core {

// Letters, digits, '_' and '-', beginning with a letter: fit for a flag, a key and a file name.
bool is_name(std::string_view text);

// The parts of a text such as "queries|points"; none if it is empty.
std::vector<std::string> split(std::string_view text, char separator);

// The item with that name, or null.
template <class Item>
const Item* find_named(const std::vector<Item>& items, std::string_view name) {
  for (const Item& item : items) {
    if (item.name == name) return &item;
  }
  return nullptr;
}

template <class Item>
std::vector<std::string> names_of(const std::vector<Item>& items, std::vector<std::string> earlier = {}) {
  for (const Item& item : items) earlier.push_back(item.name);
  return earlier;
}

inline bool is_clusters(trivet_role role) {
  return role == TRIVET_ROLE_CLUSTERS || role == TRIVET_ROLE_CLUSTERS_OR_NOISE;
}
inline bool is_sparse(trivet_role role) { return role == TRIVET_ROLE_SPARSE || role == TRIVET_ROLE_GRAPH; }
// Such an output repeats another, or may dwarf the inputs, so "every output" does not include it.
inline bool is_on_request(trivet_role role) {
  return role == TRIVET_ROLE_GRAPH || role == TRIVET_ROLE_MEMBERSHIPS;
}

// Whether a plugin may be handed a value of this kind for the input.
bool accepts(const Input& input, trivet_kind kind);

// Why the declaration cannot be used, or nothing.
std::string fault_of(const Declaration& declaration);

}  // namespace trivet::core
