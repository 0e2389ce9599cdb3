#include "graphfeed/partitioner/readers/pickle.h"

#include <map>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

using Kind = PickleValue::Kind;

// The opcodes that torch.save writes, named as in Python's pickletools.
enum class Opcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kBinFloat = 'G',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinPersId = 'Q',
  kReduce = 'R',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kNewObj = 0x81,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8a,
};

class Walker {
 public:
  Walker(std::string_view bytes, std::deque<PickleValue>& values) : rest_(bytes), values_(values) {}

  const PickleValue* walk() {
    for (auto code = number<uint8_t>(); Opcode{code} != Opcode::kStop; code = number<uint8_t>())
      step(Opcode{code});
    return pop();
  }

 private:
  using Items = std::vector<const PickleValue*>;

  void step(Opcode code) {
    using enum Opcode;
    // clang-format off
    switch (code) {
      case kProto: take(1); break;
      case kMark: marks_.push_back(stack_.size()); break;
      case kNone: case kNewTrue: case kNewFalse: push({}); break;
      case kBinFloat: take(sizeof(double)); push({}); break;
      case kBinInt: push({Kind::kInteger, number<int32_t>()}); break;
      case kBinInt1: push({Kind::kInteger, number<uint8_t>()}); break;
      case kBinInt2: push({Kind::kInteger, number<uint16_t>()}); break;
      case kLong1: push({Kind::kInteger, long_number()}); break;
      case kBinUnicode: push({.kind = Kind::kText, .text = take(number<uint32_t>())}); break;
      case kGlobal: push({.kind = Kind::kGlobal, .text = two_lines()}); break;
      case kEmptyDict: push({Kind::kDict}); break;
      case kEmptyTuple: case kEmptyList: push_tuple(0); break;
      case kTuple1: push_tuple(1); break;
      case kTuple2: push_tuple(2); break;
      case kTuple3: push_tuple(3); break;
      case kTuple: push_tuple(close_mark()); break;
      case kAppend: extend(1); break;
      case kSetItem: extend(2); break;
      case kAppends: case kSetItems: extend(close_mark()); break;
      case kReduce: case kNewObj: push_call(); break;
      case kBuild: set_state(); break;
      case kBinPersId: push({.kind = Kind::kPersistent, .arguments = pop()}); break;
      case kBinPut: remember(number<uint8_t>()); break;
      case kLongBinPut: remember(number<uint32_t>()); break;
      case kBinGet: recall(number<uint8_t>()); break;
      case kLongBinGet: recall(number<uint32_t>()); break;
      default: fail(ErrorCode::kDamagedData, "its pickle has the unsupported opcode {:#04x}", static_cast<uint8_t>(code));
    }
    // clang-format on
  }

  std::string_view take(uint64_t size) {
    if (size > rest_.size()) fail(ErrorCode::kDamagedData, "its pickle is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <typename T>
  T number() {
    T value{};
    take(sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return value;
  }

  int64_t long_number() {
    const std::string_view bytes = take(number<uint8_t>());
    if (bytes.size() > sizeof(int64_t))
      fail(ErrorCode::kDamagedData, "its pickle has an integer of over 64 bits");
    int64_t value = !bytes.empty() && (bytes.back() & 0x80) != 0 ? -1 : 0;
    bytes.copy(reinterpret_cast<char*>(&value), bytes.size());
    return value;
  }

  std::string_view two_lines() {
    const std::string_view lines = take(rest_.find('\n', rest_.find('\n') + 1));
    take(1);
    return lines;
  }

  void require_values(size_t count) const {
    if (stack_.size() - (marks_.empty() ? 0 : marks_.back()) < count)
      fail(ErrorCode::kDamagedData, "its pickle takes a value from an empty stack");
  }

  PickleValue* top() const {
    require_values(1);
    return stack_.back();
  }

  Items pop_many(size_t count) {
    require_values(count);
    Items items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  const PickleValue* pop() { return pop_many(1).front(); }

  // Returns how many values were pushed since the mark.
  size_t close_mark() {
    if (marks_.empty())
      fail(ErrorCode::kDamagedData, "its pickle closes a list that it has not opened");
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void push(PickleValue value) { stack_.push_back(&values_.emplace_back(std::move(value))); }
  void push_tuple(size_t count) { push({.kind = Kind::kSequence, .items = pop_many(count)}); }

  void push_call() {
    const Items call = pop_many(2);
    push({.kind = Kind::kCall, .callee = call[0], .arguments = call[1]});
  }

  void extend(size_t count) {
    const Items added = pop_many(count);
    top()->items.insert(top()->items.end(), added.begin(), added.end());
  }

  void set_state() {
    const PickleValue* state = pop();
    top()->state = state;
  }

  void remember(uint32_t key) { memo_[key] = top(); }

  void recall(uint32_t key) {
    if (!memo_.contains(key))
      fail(ErrorCode::kDamagedData, "its pickle refers to a value that is not in its memo");
    stack_.push_back(memo_[key]);
  }

  std::string_view rest_;
  std::deque<PickleValue>& values_;
  std::vector<PickleValue*> stack_;
  std::vector<size_t> marks_;  // Ascending, and none beyond the stack.
  std::map<uint32_t, PickleValue*> memo_;
};

[[noreturn]] void lacks(const std::string& what) {
  fail(ErrorCode::kDamagedData, "its pickle does not have {} where one is expected", what);
}

}  // namespace

int64_t PickleValue::as_integer() const {
  if (kind != Kind::kInteger) lacks("an integer");
  return integer;
}

std::string PickleValue::as_text() const {
  if (kind != Kind::kText) lacks("a string");
  return std::string(text);
}

const PickleValue& PickleValue::item(size_t position) const {
  if (kind != Kind::kSequence || position >= items.size())
    lacks(std::format("a tuple of {} or more", position + 1));
  return *items[position];
}

const PickleValue* PickleValue::find(std::string_view key) const {
  for (size_t i = 0; kind != Kind::kSequence && i + 1 < items.size(); i += 2) {
    if (items[i]->kind == Kind::kText && items[i]->text == key) return items[i + 1];
  }
  return nullptr;
}

const PickleValue& PickleValue::at(std::string_view key) const {
  const PickleValue* value = find(key);
  if (!value) lacks("a dict with " + quote(key));
  return *value;
}

const PickleValue& PickleValue::object_state() const {
  if (!state) lacks("an object with a state");
  return *state;
}

Pickle::Pickle(std::string bytes)
    : bytes_(std::move(bytes)), root_(Walker(bytes_, values_).walk()) {}

}  // namespace graphfeed
