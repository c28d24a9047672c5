#include "proto/json_mistake.h"

#include "proto/lines.h"

#include <ctype.h>

static void point_at(json_error_t *error, const char *text, size_t offset)
{
    error->line = error->column = 1;
    for (size_t i = 0; i < offset; i++) {
        bool starts_character = (text[i] & 0xc0) != 0x80;
        error->line += text[i] == '\n';
        error->column = text[i] == '\n' ? 1 : error->column + starts_character;
    }
}

/* jansson notices one only at the bracket after it, which is often on a later line. */
static bool find_trailing_comma(json_error_t *error, const char *text, char token)
{
    if (token == ',')
        return json_error_code(error) == json_error_end_of_input_expected;
    if (token != '}' && token != ']')
        return false;
    size_t at = (size_t)error->position - 1;
    while (at && isspace((unsigned char)text[at - 1]))
        at--;
    if (!at || text[at - 1] != ',')
        return false;
    point_at(error, text, at - 1);
    return true;
}

static bool is_utf16(const char *text, size_t size)
{
    return memchr(text, '\0', size < 4 ? size : 4) ||
           (size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0));
}

/* `token` is the first byte of the one that jansson stopped at. NULL leaves its words. */
static const char *find_cause(json_error_t *error, const char *text, size_t size, char token)
{
    enum json_error_code code = json_error_code(error);
    if (is_utf16(text, size)) {
        point_at(error, text, 0);
        return "the text is UTF-16 or binary; save it as UTF-8";
    }
    if (code == json_error_invalid_utf8)
        return "the text is not UTF-8; save it as UTF-8";
    if (code == json_error_null_character || code == json_error_null_byte_in_key)
        return "text cannot hold a NUL character";
    if (code == json_error_premature_end_of_input)
        return "the JSON is missing or cut short";
    if (token == '/' || token == '#')
        return "JSON has no comments; remove this one";
    if (token == '\'' || token & 0x80)
        return "JSON needs plain spaces and straight double quotes";
    if (find_trailing_comma(error, text, token))
        return "JSON allows no trailing comma; remove this one";
    return NULL;
}

void json_explain(json_error_t *error, const char *text, size_t size)
{
    static const char lead[] = " near '";
    size_t mark = byte_order_mark_size(text, size);
    char *quote = strstr(error->text, lead);
    const char *cause =
        find_cause(error, text + mark, size - mark, *(quote ? quote + strlen(lead) : ""));
    if (cause) /* the last byte is the error's code */
        snprintf(error->text, sizeof error->text - 1, "%s", cause);
    else if (quote && json_error_code(error) != json_error_duplicate_key)
        *quote = '\0';
}
