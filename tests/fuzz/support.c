#include "tests/fuzz/support.h"

#include "server/base/files.h"

#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>
#include <xxhash.h>

void broken_promise(const char *file, int line, const char *promise)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, promise);
    abort();
}

u64 choice_from(const u8 *data, size_t size)
{
    return XXH64(data, size, 0);
}

char *copy_of(struct span bytes)
{
    char *copy = must_have(malloc(bytes.size + !bytes.size));
    return bytes.size ? memcpy(copy, bytes.data, bytes.size) : copy;
}

void check_lines(const u8 *data, size_t size, size_t limit, void (*check)(const struct line *))
{
    enum { LINES_MAX = 8 };
    struct lines lines = {0};
    struct line line;
    lines_add(&lines, (const char *)data, size);
    for (int i = 0; i < LINES_MAX && lines_next(&lines, limit, &line); i++) {
        char *text = copy_of((struct span){line.text, line.size});
        line.text = text;
        check(&line);
        free(text);
    }
}

bool spans_equal(struct span a, struct span b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

json_t *take_json_line(struct buffer *text)
{
    REQUIRE(text->size && memchr(text->data, '\n', text->size) == text->data + text->size - 1);
    json_t *object = json_loadb(text->data, text->size, JSON_REJECT_DUPLICATES, NULL);
    REQUIRE(json_is_object(object));
    buffer_free(text);
    return object;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch_directory(), remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_directory(void)
{
    static struct path directory;
    if (!directory.text[0]) {
        const char *parent = getenv("TMPDIR");
        directory = path_join(parent ? parent : "/tmp", "assay-fuzz-XXXXXX");
        REQUIRE(mkdtemp(directory.text) && atexit(remove_scratch) == 0);
    }
    return directory.text;
}

/* Not with O_TRUNC, after which some file systems write to the disk at each close. */
const char *scratch_file(const char *name, struct span contents)
{
    static struct path path;
    path = path_join(scratch_directory(), name);
    int file = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(write_all_at(file, contents.data, contents.size, 0) &&
            ftruncate(file, (off_t)contents.size) == 0 && close(file) == 0);
    return path.text;
}
