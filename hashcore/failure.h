/* Why a call failed, in words for the operator. A function that takes a failure fills it in when it
 * returns false or NULL. */
#ifndef HASHCORE_FAILURE_H
#define HASHCORE_FAILURE_H

#include <stdbool.h>

struct failure {
    char text[1024];
};

void failure_set(struct failure *failure, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Makes it printable ASCII, for one that may quote outside text and cut it inside a character. */
void failure_make_plain(struct failure *failure);

/* For `return FAIL(failure, ...)`. */
#define FAIL(...) (failure_set(__VA_ARGS__), false)

#endif
