#include "proto/json_text.h"

#include "hashcore/hex.h"

#include <string.h>

static bool starts_with(const char *text, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

json_t *json_parse(const char *text, size_t size, size_t flags, json_error_t *error)
{
    size_t mark = starts_with(text, size, "\xef\xbb\xbf") ? 3 : 0;
    json_t *value = json_loadb(text + mark, size - mark, flags | JSON_REJECT_DUPLICATES, error);
    if (!value && memchr(text, '\0', size < 4 ? size : 4))
        *error = (json_error_t){
            .line = 1, .column = 1, .text = "the text is UTF-16 or binary; save it as UTF-8"};
    else if (!value && json_error_code(error) == json_error_null_character)
        snprintf(error->text, JSON_ERROR_TEXT_LENGTH - 1, "text cannot hold a NUL character");
    return value;
}

const char *json_text_member(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool json_hex(const json_t *value, uint8_t *bytes, size_t size)
{
    return json_is_string(value) &&
           hex_decode(bytes, size, json_string_value(value), json_string_length(value));
}

bool json_add_hex(struct buffer *out, const json_t *value)
{
    size_t size = json_string_length(value) / 2;
    return json_hex(value, buffer_extend(out, size), size);
}

static int append_piece(const char *text, size_t size, void *out)
{
    buffer_add(out, text, size);
    return 0;
}

void json_append(struct buffer *out, const json_t *value)
{
    json_dump_callback(value, append_piece, out, JSON_COMPACT | JSON_ENCODE_ANY);
    *(char *)buffer_extend(out, 0) = '\0';
}
