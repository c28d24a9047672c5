/* JSON from outside, through jansson. */
#ifndef PROTO_JSON_TEXT_H
#define PROTO_JSON_TEXT_H

#include "hashcore/dialect.h"
#include "proto/buffer.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* json_loadb that refuses repeated keys and passes over a byte order mark. */
json_t *json_parse(const char *text, size_t size, size_t flags, json_error_t *error);

/* The member if it is a string, else "". `object` may be anything, or NULL. */
const char *json_text_member(const json_t *object, const char *key);

/* True if `value` is a string of exactly `size` bytes in hex. */
bool json_hex(const json_t *value, uint8_t *bytes, size_t size);

/* Adds the bytes of a hex string of any length. False if `value` is not one. */
bool json_add_hex(struct buffer *out, const json_t *value);

/* A whole number that is not negative: a JSON number, or a string in decimal or with 0x in front.
 * A number that came as a double too large to be exact is taken for the least that it could be. */
bool json_whole(const json_t *value, u128 *whole);

/* Compact, with a NUL after it. */
void json_append(struct buffer *out, const json_t *value);

#endif
