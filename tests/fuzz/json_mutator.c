/* Most changes to JSON's bytes break its syntax, and so test only jansson. This changes one value
 * in a document, or in one line of several, and leaves a share of the turns to libFuzzer. */
#include "tests/fuzz/support.h"

size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t room, unsigned seed);

static size_t below(size_t limit, unsigned *seed)
{
    return (size_t)rand_r(seed) % limit;
}

static json_t *odd_value(unsigned *seed)
{
    static json_t *values;
    if (!values)
        values =
            json_loads("[null, true, false, [], {}, \"\", \"0x1\", \"\\u00e9\\n\\\"\", 0, 1, -1,"
                       "65536, 4294967296, 9007199254740992, 9223372036854775807, -0.0, 0.5,"
                       "1e-18, 1e-300, 1e19, 3e38, 1e308]",
                       0, NULL);
    return json_deep_copy(json_array_get(values, below(json_array_size(values), seed)));
}

static json_t *changed_string(const json_t *string, unsigned *seed)
{
    struct buffer bytes = {0}, hex = {0};
    bool as_hex = json_add_hex(&bytes, string) && bytes.size && below(8, seed);
    if (!as_hex) {
        bytes.size = 0;
        buffer_add_text(&bytes, json_string_value(string));
    }
    size_t size = bytes.size;
    buffer_add_zeros(&bytes, 1 + below(300, seed));
    bytes.size = LLVMFuzzerMutate((u8 *)bytes.data, size, bytes.size);
    if (as_hex)
        buffer_add_hex(&hex, (const u8 *)bytes.data, bytes.size);
    struct span text = span_of_buffer(as_hex ? &hex : &bytes);
    json_t *changed = json_stringn(text.data, text.size);
    buffer_free(&bytes);
    buffer_free(&hex);
    return changed;
}

/* NULL stands for leaving it out. */
static json_t *changed_value(const json_t *value, unsigned *seed)
{
    size_t way = below(8, seed);
    if (way > 1 && json_is_string(value))
        return changed_string(value, seed);
    json_int_t number = json_integer_value(value);
    if (way > 3 && json_is_integer(value) &&
        LLVMFuzzerMutate((u8 *)&number, sizeof number, sizeof number))
        return json_integer(number);
    return way ? odd_value(seed) : NULL;
}

static const char *key_at(json_t *object, size_t index)
{
    void *member = json_object_iter(object);
    while (index--)
        member = json_object_iter_next(object, member);
    return json_object_iter_key(member);
}

static size_t members(const json_t *value)
{
    return json_array_size(value) + json_object_size(value);
}

static void change_within(json_t *parent, unsigned *seed)
{
    for (json_t *child; members(parent); parent = child) {
        size_t index = below(members(parent), seed);
        const char *key = json_is_object(parent) ? key_at(parent, index) : NULL;
        child = key ? json_object_get(parent, key) : json_array_get(parent, index);
        if (members(child) && below(8, seed))
            continue;
        if (!key && !below(3, seed))
            json_array_append_new(parent, json_deep_copy(child));
        else if (!key && json_array_set_new(parent, index, changed_value(child, seed)) != 0)
            json_array_remove(parent, index);
        else if (key && json_object_set_new(parent, key, changed_value(child, seed)) != 0)
            json_object_del(parent, key);
        return;
    }
}

size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t room, unsigned seed)
{
    if (!size || !below(4, &seed))
        return LLVMFuzzerMutate(data, size, room);
    size_t start = 0, end = size - (data[size - 1] == '\n');
    json_t *document = json_loadb((const char *)data, size, 0, NULL);
    if (!document) {
        for (start = end = below(size, &seed); start && data[start - 1] != '\n';)
            start--;
        while (end < size && data[end] != '\n')
            end++;
        document = json_loadb((const char *)data + start, end - start, 0, NULL);
    }
    change_within(document, &seed);
    struct buffer changed = {0};
    buffer_add(&changed, data, start);
    json_append(&changed, document);
    buffer_add(&changed, data + end, size - end);
    bool fits = document && changed.size <= room && memcpy(data, changed.data, changed.size);
    size = fits ? changed.size : LLVMFuzzerMutate(data, size, room);
    json_decref(document);
    buffer_free(&changed);
    return size;
}
