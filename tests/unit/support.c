#include "tests/unit/support.h"

#include "hashcore/bytes.h"

#include <xxhash.h>

json_t *load_vectors(const char *name)
{
    char path[128];
    snprintf(path, sizeof path, "tests/vectors/%s.jsonl", name);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    json_t *vectors = json_array();
    json_error_t error;
    for (json_t *vector; (vector = json_loadf(file, JSON_DISABLE_EOF_CHECK, &error));)
        json_array_append_new(vectors, vector);
    assert_true(feof(file));
    fclose(file);
    assert_true(json_array_size(vectors) > 0);
    return vectors;
}

uint32_t vector_bytes(const json_t *vector, const char *key, uint8_t *bytes, size_t room)
{
    const json_t *text = json_object_get(vector, key);
    size_t size = json_string_length(text) / 2;
    assert_true(size <= room);
    assert_true(json_hex(text, bytes, size));
    return (uint32_t)size;
}

u64 seeded_number(void)
{
    static u64 count;
    u8 bytes[8];
    store_le(bytes, count++, sizeof bytes);
    return XXH64(bytes, sizeof bytes, 0);
}

void assert_buffer_is(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, "", 1);
    assert_string_equal(buffer->data, text);
    buffer_free(buffer);
}
