#ifndef SERVER_BASE_FILES_H
#define SERVER_BASE_FILES_H

#include "hashcore/failure.h"
#include "proto/buffer.h"

#include <limits.h>

struct path {
    char text[PATH_MAX];
};

struct path path_of(const char *text);
struct path path_join(const char *directory, const char *name);

/* Like mkdir -p, durably. */
bool make_directories(const char *path, struct failure *failure);

/* Whether this user could create a file there, once make_directories has made `to_be_made`. It
 * changes nothing. */
bool could_create(const char *path, const char *to_be_made, struct failure *failure);

/* Adds the file to `contents`, with a NUL after it. On failure errno tells why, too. */
bool read_file(const char *path, size_t limit, struct buffer *contents, struct failure *failure);

#define DRAFT_NAME "draft"

/* All or nothing, and durable on return. It goes by way of the file DRAFT_NAME. */
bool replace_file(const char *directory, const char *name, const void *bytes, size_t size,
                  struct failure *failure);

/* Sets errno on failure. */
bool write_all_at(int file, const void *bytes, size_t size, uint64_t offset);

/* Says "cannot `verb` `path`" and why, from errno, which it keeps. Returns false. */
bool file_failure(struct failure *failure, const char *verb, const char *path);

#endif
