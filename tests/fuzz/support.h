/* What the libFuzzer targets share. */
#ifndef TESTS_FUZZ_SUPPORT_H
#define TESTS_FUZZ_SUPPORT_H

#include "hashcore/queue.h"
#include "proto/fields.h"
#include "proto/json_text.h"
#include "proto/lines.h"
#include "proto/memory.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

_Noreturn void broken_promise(const char *file, int line, const char *promise);
#define REQUIRE(promise) ((promise) ? (void)0 : broken_promise(__FILE__, __LINE__, #promise))

/* A number that depends on all of the input, for a target's own choices. */
u64 choice_from(const u8 *data, size_t size);

/* In an allocation of just that size, so that reading past it shows. To be freed. */
char *copy_of(struct span bytes);

/* For the first few lines, each in such a copy. More would only be slower. */
void check_lines(const u8 *data, size_t size, size_t limit, void (*check)(const struct line *));

bool spans_equal(struct span a, struct span b);

/* `text` must be one JSON object on one whole line. It is emptied. */
json_t *take_json_line(struct buffer *text);

/* A directory of this process's own, removed at its exit. */
const char *scratch_directory(void);

/* Replaces a file in it, and returns a path that is good until the next call. */
const char *scratch_file(const char *name, struct span contents);

#endif
