/* Reads the members of one JSON object into typed values, and words each mistake with its key's
 * path. Only the first mistake is kept, so a caller reads on without checking. A read gives
 * `fallback` when the key is absent or wrong. */
#ifndef SERVER_CONFIG_SECTION_H
#define SERVER_CONFIG_SECTION_H

#include "hashcore/failure.h"
#include "proto/work.h"
#include "server/base/network.h"

#include <jansson.h>
#include <stdint.h>

struct section {
    json_t *object;          /* NULL reads as empty */
    struct failure *failure; /* its text is empty until the first mistake */
    char path[128];          /* with a dot at the end, unless empty */
};

/* `known` and `required` are key names with ", " between them. */
void section_expect(struct section *section, const char *known, const char *required);
void section_mistake(struct section *section, const char *key, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

bool section_has(const struct section *section, const char *key);
const char *section_text(struct section *section, const char *key, const char *fallback);
bool section_flag(struct section *section, const char *key, bool fallback);
uint64_t section_integer(struct section *section, const char *key, uint64_t least, uint64_t most,
                         uint64_t fallback);
double section_number(struct section *section, const char *key, double least, double most,
                      double fallback);
struct work section_difficulty(struct section *section, const char *key, bool whole,
                               struct work least, struct work most, struct work fallback);

/* Bytes, or text such as "512 MiB". */
uint64_t section_size(struct section *section, const char *key, uint64_t least_mib,
                      uint64_t fallback);
/* The member `listen`, which must be there. */
union address section_listen(struct section *section);

/* `each` is for the caller to free. */
struct networks section_networks(struct section *section, const char *key);

/* NULL if absent or not a list. */
json_t *section_list(struct section *section, const char *key);

struct section section_child(struct section *section, const char *key);
struct section section_element(struct section *section, const char *key, size_t index);

#endif
