#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace graphfeed {

// A value as a pickle describes it. Values may be shared, and may contain themselves.
struct PickleValue {
  enum class Kind : uint8_t {
    kOther,  // None, a bool or a float.
    kInteger,
    kText,
    kSequence,
    kDict,
    kGlobal,     // A class or function, by name.
    kCall,       // What calling `callee` with `arguments` would give.
    kPersistent  // Something kept outside the pickle, which `arguments` identifies.
  };

  // Each throws if the value is of another form.
  int64_t as_integer() const;
  std::string as_text() const;
  const PickleValue& item(size_t position) const;
  const PickleValue& at(std::string_view key) const;
  const PickleValue& object_state() const;

  // Null if there is no such key.
  const PickleValue* find(std::string_view key) const;

  Kind kind = Kind::kOther;
  int64_t integer = 0;
  std::string_view text;                  // For a global: its module, a line feed and its name.
  std::vector<const PickleValue*> items;  // For a dict or a call: keys and values in turn.
  const PickleValue* callee = nullptr;
  const PickleValue* arguments = nullptr;
  const PickleValue* state = nullptr;
};

// Parses a pickle of protocol 2 as data, without running it. Names are never looked up, and calls
// are only recorded. Throws if the pickle is damaged or uses an unsupported opcode.
class Pickle {
 public:
  // The most bytes of memory that parsing uses for each byte of the pickle.
  static constexpr uint64_t kMostExpansion = 128;

  explicit Pickle(std::string bytes);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const PickleValue& root() const { return *root_; }

 private:
  std::string bytes_;
  std::deque<PickleValue> values_;
  const PickleValue* root_;
};

}  // namespace graphfeed
