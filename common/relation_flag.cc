#include "graphfeed/common/relation_flag.h"

#include "graphfeed/common/error.h"

namespace graphfeed {

// Names may contain colons, so the text is compared with each relation instead of being split.
uint32_t parse_relation_flag(const Schema& schema, const std::string& text) {
  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
    const RelationName name = schema.relation_name(relation);
    if (text == name.source + ":" + name.name + ":" + name.destination) return relation;
  }
  return within("--relation, as NAME or SOURCE:NAME:DESTINATION",
                [&] { return schema.find_relation(text); });
}

}  // namespace graphfeed
