// Python fills in the protobuf messages by reflection, so adding an option needs no code here.

#include "binding.h"
#include "graphfeed/proto/options.h"
#include "graphfeed/proto/rpc/method.h"

namespace graphfeed::python {
namespace {

using Field = google::protobuf::FieldDescriptor;
using Reflection = google::protobuf::Reflection;

std::vector<std::string> choices_of(const Field& field) {
  std::vector<std::string> names(field.enum_type()->value_count());
  for (int i = 0; i < std::ssize(names); ++i) names[i] = choice_name(*field.enum_type()->value(i));
  return names;
}

std::string bytes_of(nb::handle value) {
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  Py_buffer buffer;
  if (PyObject_GetBuffer(value.ptr(), &buffer, PyBUF_C_CONTIGUOUS) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> held(&buffer, PyBuffer_Release);
  check_request_size(buffer.len);
  return {static_cast<const char*>(buffer.buf), static_cast<size_t>(buffer.len)};
}

// Sets the field, or adds to it if it is a list.
void put(nb::handle value, const Field& field, google::protobuf::Message& message) {
  const Reflection& fields = *message.GetReflection();
  const bool is_list = field.is_repeated();
  switch (field.cpp_type()) {
    case Field::CPPTYPE_MESSAGE:
      return fill_message(value, is_list ? *fields.AddMessage(&message, &field)
                                         : *fields.MutableMessage(&message, &field));
    case Field::CPPTYPE_STRING:
      return is_list ? fields.AddString(&message, &field, bytes_of(value))
                     : fields.SetString(&message, &field, bytes_of(value));
    case Field::CPPTYPE_INT64:
      return is_list ? fields.AddInt64(&message, &field, nb::cast<int64_t>(value))
                     : fields.SetInt64(&message, &field, nb::cast<int64_t>(value));
    case Field::CPPTYPE_UINT64:
      return fields.SetUInt64(&message, &field, nb::cast<uint64_t>(value));
    case Field::CPPTYPE_DOUBLE:
      return fields.SetDouble(&message, &field, nb::cast<double>(value));
    case Field::CPPTYPE_BOOL:
      return fields.SetBool(&message, &field, nb::cast<bool>(value));
    case Field::CPPTYPE_ENUM: {
      const std::vector<std::string> names = choices_of(field);
      const auto chosen = std::ranges::find(names, nb::cast<std::string>(value));
      if (chosen == names.end()) break;
      return fields.SetEnum(&message, &field,
                            field.enum_type()->value(static_cast<int>(chosen - names.begin())));
    }
    default:
      break;
  }
  fail(ErrorCode::kInternal, "Python cannot set {} to that", std::string(field.full_name()));
}

// Records each field's kind under its dotted path: an enum's choices, or the name of its type.
void list_kinds(const google::protobuf::Descriptor& message, const std::string& prefix,
                nb::dict& kinds) {
  for (int i = 0; i < message.field_count(); ++i) {
    const Field& field = *message.field(i);
    const std::string path = prefix + std::string(field.name());
    if (field.is_repeated()) continue;
    if (field.message_type()) list_kinds(*field.message_type(), path + ".", kinds);
    kinds[path.c_str()] =
        field.enum_type() ? nb::cast(choices_of(field)) : nb::cast(std::string(field.type_name()));
  }
}

}  // namespace

void fill_message(nb::handle fields, google::protobuf::Message& message) {
  for (const auto [key, value] : nb::cast<nb::dict>(fields)) {
    const char* name = nb::cast<const char*>(key);
    const Field* field = message.GetDescriptor()->FindFieldByName(name);
    if (!field)
      fail(ErrorCode::kInternal, "{} has no field {}", std::string(message.GetTypeName()), name);
    if (!field->is_repeated()) {
      put(value, *field, message);
      continue;
    }
    for (const nb::handle each : value) put(each, *field, message);
  }
}

void bind_messages(nb::module_& module) {
  nb::dict kinds;
  list_kinds(*v1::RegisterLoaderRequest::descriptor(), "", kinds);
  module.attr("OPTION_KINDS") = kinds;
}

}  // namespace graphfeed::python
