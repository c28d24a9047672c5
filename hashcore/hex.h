#ifndef HASHCORE_HEX_H
#define HASHCORE_HEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* True only if `text` is exactly 2 * `size` hex digits, in either case. */
bool hex_decode(uint8_t *bytes, size_t size, const char *text, size_t text_length);

/* Writes 2 * `size` lower-case digits and a NUL. Returns `text`. */
char *hex_encode(char *text, const uint8_t *bytes, size_t size);

#endif
