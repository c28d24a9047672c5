/* cmocka and the test vectors. Tests run from the top of the repository. */
#ifndef TESTS_UNIT_SUPPORT_H
#define TESTS_UNIT_SUPPORT_H

#include "hashcore/queue.h"
#include "proto/buffer.h"
#include "proto/json_text.h"
#include "proto/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define RUN_TESTS(...) \
    int main(void) \
    { \
        const struct CMUnitTest tests[] = {__VA_ARGS__}; \
        return cmocka_run_group_tests(tests, NULL, NULL); \
    }

/* The lines of tests/vectors/NAME.jsonl as an array, never empty. */
json_t *load_vectors(const char *name);

/* Decodes a hex member that must fit in `room`, and returns its size. */
uint32_t vector_bytes(const json_t *vector, const char *key, uint8_t *bytes, size_t room);

/* The same sequence in every run, on any machine. */
u64 seeded_number(void);

/* Also frees the buffer. */
void assert_buffer_is(struct buffer *buffer, const char *text);

#endif
