// A JSON value to be written. Only json.cpp includes the JSON library, which takes seconds to compile.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "trivet/scalar.hpp"

namespace trivet::core {

// NOLINTBEGIN(google-explicit-constructor): whatever JSON can hold converts to it.
class Json {
 public:
  Json();  // null, until it is given a member or an item
  Json(Scalar scalar);
  Json(std::string text);
  Json(const char* text);
  Json(double number);  // null if it is not finite
  Json(bool truth);
  Json(Index number);
  template <std::integral Whole>
  Json(Whole number) : Json(static_cast<Index>(number)) {}
  template <class Item>
  Json(const std::vector<Item>& items) : Json(array()) {
    for (const Item& item : items) push_back(item);
  }
  // An object, whose members keep their order.
  Json(std::initializer_list<std::pair<const char*, Json>> members);
  static Json object();
  static Json array(std::initializer_list<Json> items = {});

  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  // Adds the member if there is none.
  Json& operator[](const std::string& key);
  void push_back(Json item);

  // In ASCII, with U+FFFD for bytes that are not UTF-8. With no `indent` it is one line.
  [[nodiscard]] std::string dump(int indent = -1) const;

 private:
  friend struct JsonWriter;
  enum class Kind { kNull, kScalar, kArray, kObject };

  Kind kind_ = Kind::kNull;
  Scalar scalar_;
  std::vector<std::string> keys_;  // of an object's items
  std::vector<Json> items_;
};
// NOLINTEND(google-explicit-constructor)

}  // namespace trivet::core
