#include "server/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct path path_of(const char *text)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s", text);
    return path;
}

struct path path_join(const char *directory, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", directory, name);
    return path;
}

bool file_failure(struct failure *failure, const char *verb, const char *path)
{
    int error = errno;
    failure_set(failure, "cannot %s %s: %s", verb, path, strerror(error));
    errno = error;
    return false;
}

static bool sync_directory(const char *path, struct failure *failure)
{
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return file_failure(failure, "open", path);
    bool synced = fsync(directory) == 0 || file_failure(failure, "sync", path);
    close(directory);
    return synced;
}

bool make_directories(const char *path, struct failure *failure)
{
    struct path part = path_join(path, "");
    for (char *slash = part.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        struct path parent = part;
        if (access(part.text, F_OK) == 0)
            continue;
        if (mkdir(part.text, 0750) != 0 && errno != EEXIST)
            return file_failure(failure, "create", part.text);
        if (!sync_directory(dirname(parent.text), failure))
            return false;
    }
    return true;
}

/* Like realpath, with a slash at the end, for a directory that need not exist yet. */
static struct buffer resolved(const char *directory)
{
    struct path names = path_of(directory), real;
    struct buffer so_far = {0};
    buffer_printf(&so_far, *directory == '/' ? "/" : "./");
    for (char *rest = names.text, *name; (name = strsep(&rest, "/"));) {
        if (*name && strcmp(name, ".") != 0)
            buffer_printf(&so_far, "%s/", name);
        if (realpath(so_far.data, real.text)) {
            so_far.size = 0;
            buffer_printf(&so_far, "%s%s", real.text, real.text[1] ? "/" : "");
        }
    }
    return so_far;
}

static bool is_on_the_way(const char *directory, const char *to)
{
    struct buffer start = resolved(directory), whole = resolved(to);
    bool is = strncmp(whole.data, start.data, start.size) == 0;
    buffer_free(&start);
    buffer_free(&whole);
    return is;
}

bool could_create(const char *path, const char *to_be_made, struct failure *failure)
{
    struct path copy = path_of(path);
    const char *directory = dirname(copy.text);
    bool will_be_made = is_on_the_way(directory, to_be_made);
    errno = EISDIR;
    return (path[strlen(path) - 1] != '/' && (access(path, F_OK) == 0 || errno == ENOENT) &&
            (access(directory, W_OK | X_OK) == 0 || (errno == ENOENT && will_be_made))) ||
           file_failure(failure, "create", path);
}

bool read_file(const char *path, size_t limit, struct buffer *contents, struct failure *failure)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return file_failure(failure, "read", path);
    size_t size = fread(buffer_extend(contents, limit + 1), 1, limit + 1, file);
    contents->size -= limit + 1 - size;
    contents->data[contents->size] = '\0';
    if (size > limit)
        errno = EFBIG;
    bool whole = (size <= limit && !ferror(file)) || file_failure(failure, "read", path);
    fclose(file);
    return whole;
}

bool write_all_at(int file, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(file, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

bool replace_file(const char *directory, const char *name, const void *bytes, size_t size,
                  struct failure *failure)
{
    struct path draft = path_join(directory, DRAFT_NAME), path = path_join(directory, name);
    int file = open(draft.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0640);
    if (file < 0)
        return file_failure(failure, "write", path.text);
    bool written = (write_all_at(file, bytes, size, 0) && fsync(file) == 0 &&
                    rename(draft.text, path.text) == 0) ||
                   file_failure(failure, "write", path.text);
    close(file);
    return written && sync_directory(directory, failure);
}
