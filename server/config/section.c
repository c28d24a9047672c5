#include "server/config/section.h"

#include "hashcore/queue.h"
#include "proto/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define EXACT_IN_DOUBLE 9007199254740992.0

void section_mistake(struct section *section, const char *key, const char *format, ...)
{
    if (section->failure->text[0])
        return;
    char problem[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    failure_set(section->failure, "%s%.100s: %s", section->path, key, problem);
}

/* Copies the first name of `*list` and moves past it. False at the end. */
static bool next_name(const char **list, char name[32])
{
    size_t size = strcspn(*list, ",");
    snprintf(name, 32, "%.*s", (int)size, *list);
    *list += size + strspn(*list + size, ", ");
    return size;
}

static bool is_listed(const char *list, const char *key)
{
    for (char name[32]; next_name(&list, name);)
        if (strcmp(name, key) == 0)
            return true;
    return false;
}

void section_expect(struct section *section, const char *known, const char *required)
{
    const char *key;
    json_t *value;
    json_object_foreach (section->object, key, value)
        if (!is_listed(known, key))
            section_mistake(section, key, "unknown key; the keys here are %s", known);
    for (char name[32]; next_name(&required, name);)
        if (!section_has(section, name))
            section_mistake(section, name, "is missing");
}

bool section_has(const struct section *section, const char *key)
{
    return json_object_get(section->object, key);
}

const char *section_text(struct section *section, const char *key, const char *fallback)
{
    json_t *value = json_object_get(section->object, key);
    if (json_string_length(value))
        return json_string_value(value);
    if (value)
        section_mistake(section, key, "must be text in quotes, and not empty");
    return fallback;
}

bool section_flag(struct section *section, const char *key, bool fallback)
{
    json_t *value = json_object_get(section->object, key);
    if (json_is_boolean(value))
        return json_is_true(value);
    if (value)
        section_mistake(section, key, "must be true or false, without quotes");
    return fallback;
}

static bool read_whole(const json_t *value, uint64_t *whole)
{
    double number = json_number_value(value);
    bool exact = json_is_integer(value) ||
                 (json_is_real(value) && number == floor(number) && number <= EXACT_IN_DOUBLE);
    if (!exact || number < 0)
        return false;
    *whole = json_is_integer(value) ? (uint64_t)json_integer_value(value) : (uint64_t)number;
    return true;
}

static const char *quotes_hint(const json_t *value)
{
    return json_is_string(value) ? ", without quotes" : "";
}

uint64_t section_integer(struct section *section, const char *key, uint64_t least, uint64_t most,
                         uint64_t fallback)
{
    json_t *value = json_object_get(section->object, key);
    uint64_t whole;
    if (read_whole(value, &whole) && whole >= least && whole <= most)
        return whole;
    if (value)
        section_mistake(section, key, "must be a whole number from %" PRIu64 " to %" PRIu64 "%s",
                        least, most, quotes_hint(value));
    return fallback;
}

double section_number(struct section *section, const char *key, double least, double most,
                      double fallback)
{
    json_t *value = json_object_get(section->object, key);
    double number = json_number_value(value);
    if (json_is_number(value) && number >= least && number <= most)
        return number;
    if (value)
        section_mistake(section, key, "must be a number from %.10g to %.10g%s", least, most,
                        quotes_hint(value));
    return fallback;
}

struct work section_difficulty(struct section *section, const char *key, bool whole,
                               struct work least, struct work most, struct work fallback)
{
    json_t *value = json_object_get(section->object, key);
    if (whole || !value)
        return value ? (struct work){.whole = section_integer(section, key, (u64)least.whole,
                                                              (u64)most.whole, (u64)fallback.whole)}
                     : fallback;
    struct work read = work_of_double(fmax(json_number_value(value), 0));
    if (json_integer_value(value) > 0)
        read = (struct work){.whole = (u64)json_integer_value(value)};
    if (work_units(read) >= work_units(least) && work_units(read) <= work_units(most))
        return read;
    section_mistake(section, key, "must be a number from %g to %g, without quotes",
                    work_to_double(least), work_to_double(most));
    return fallback;
}

static bool parse_size(const char *text, uint64_t *bytes)
{
    static const struct {
        const char *name;
        double bytes;
    } units[] = {{"MB", 1e6},     {"GB", 1e9},     {"TB", 1e12},
                 {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
    char *unit;
    double number = strtod(text, &unit);
    unit += strspn(unit, " ");
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        double total = number * units[i].bytes;
        if (strcasecmp(unit, units[i].name) == 0 && total >= 0 && total <= EXACT_IN_DOUBLE) {
            *bytes = (uint64_t)total;
            return true;
        }
    }
    return false;
}

uint64_t section_size(struct section *section, const char *key, uint64_t least_mib,
                      uint64_t fallback)
{
    json_t *value = json_object_get(section->object, key);
    uint64_t bytes;
    bool read = json_is_string(value) ? parse_size(json_string_value(value), &bytes)
                                      : read_whole(value, &bytes);
    if (read && bytes >= least_mib << 20)
        return bytes;
    if (value)
        section_mistake(section, key,
                        "must be a size of at least %" PRIu64
                        " MiB, such as \"8 GiB\"; a bare number counts bytes",
                        least_mib);
    return fallback;
}

union address section_listen(struct section *section)
{
    union address address = {0};
    if (!address_parse(&address, section_text(section, "listen", "")))
        section_mistake(
            section, "listen",
            "must be an IP address and a port, such as \"0.0.0.0:3333\" or \"[::]:3333\"");
    return address;
}

struct networks section_networks(struct section *section, const char *key)
{
    const json_t *list = section_list(section, key);
    struct networks networks = {NEW_ARRAY(struct network, json_array_size(list) + 1),
                                json_array_size(list)};
    for (size_t i = 0; i < networks.count; i++) {
        const char *text = json_string_value(json_array_get(list, i));
        if (!text || !network_parse(&networks.each[i], text))
            section_mistake(section, key, "entry %zu must be a network, such as \"10.0.0.0/8\"",
                            i + 1);
    }
    return networks;
}

json_t *section_list(struct section *section, const char *key)
{
    json_t *value = json_object_get(section->object, key);
    if (json_is_array(value))
        return value;
    if (value)
        section_mistake(section, key, "must be a list in [ ]");
    return NULL;
}

static struct section descend(struct section *section, const char *name, json_t *value)
{
    struct section child = {.object = json_is_object(value) ? value : NULL,
                            .failure = section->failure};
    snprintf(child.path, sizeof child.path, "%.60s%.60s.", section->path, name);
    if (value && !child.object)
        section_mistake(section, name, "must be an object in { }");
    return child;
}

struct section section_child(struct section *section, const char *key)
{
    return descend(section, key, json_object_get(section->object, key));
}

struct section section_element(struct section *section, const char *key, size_t index)
{
    char name[60];
    snprintf(name, sizeof name, "%s[%zu]", key, index);
    return descend(section, name, json_array_get(json_object_get(section->object, key), index));
}
