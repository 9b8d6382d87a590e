#include "core/base/json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace trivet::core {

struct JsonWriter {
  using Tree = nlohmann::ordered_json;

  static Tree tree_of(const Json& json) {
    using Kind = Json::Kind;
    if (json.kind_ == Kind::kNull) return nullptr;
    if (json.kind_ == Kind::kScalar)
      return std::visit([](const auto& value) { return Tree(value); }, json.scalar_);
    Tree tree(json.kind_ == Kind::kArray ? Tree::value_t::array : Tree::value_t::object);
    for (std::size_t i = 0; i < json.items_.size(); ++i)
      (json.kind_ == Kind::kArray ? tree[i] : tree[json.keys_[i]]) = tree_of(json.items_[i]);
    return tree;
  }
};

Json::Json() = default;
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json::Json(Scalar scalar) : kind_(Kind::kScalar), scalar_(std::move(scalar)) {}
Json::Json(std::string text) : Json(Scalar(std::move(text))) {}
Json::Json(const char* text) : Json(std::string(text)) {}
Json::Json(double number) : Json(Scalar(number)) {}
Json::Json(bool truth) : Json(Scalar(truth)) {}
Json::Json(Index number) : Json(Scalar(number)) {}

Json::Json(std::initializer_list<std::pair<const char*, Json>> members) : kind_(Kind::kObject) {
  for (const auto& [key, value] : members) (*this)[key] = value;
}

Json Json::object() {
  Json json;
  json.kind_ = Kind::kObject;
  return json;
}

Json Json::array(std::initializer_list<Json> items) {
  Json json;
  json.kind_ = Kind::kArray;
  json.items_ = items;
  return json;
}

Json& Json::operator[](const std::string& key) {
  kind_ = Kind::kObject;
  const auto found = std::ranges::find(keys_, key);
  if (found != keys_.end()) return items_[found - keys_.begin()];
  keys_.push_back(key);
  return items_.emplace_back();
}

void Json::push_back(Json item) {
  kind_ = Kind::kArray;
  items_.push_back(std::move(item));
}

std::string Json::dump(int indent) const {
  return JsonWriter::tree_of(*this).dump(indent, ' ', true, JsonWriter::Tree::error_handler_t::replace);
}

}  // namespace trivet::core
