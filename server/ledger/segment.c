#include "server/ledger/segment.h"

#include "proto/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    MAGIC_BYTES = 8,
    FRAME_CHECKED_FROM = 12, /* the checksum covers all that follows it */
    PAYLOAD_MAX = 16 << 20,
    SEARCH_BYTES = 64 << 10,
};

static const u8 frame_magic[4] = "FRAM";

struct segment_name {
    char text[24];
};

static struct segment_name name_of(u64 number)
{
    struct segment_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 ".log", number);
    return name;
}

struct path segment_path(const char *directory, u64 number)
{
    return path_join(directory, name_of(number).text);
}

static int is_segment(const struct dirent *entry)
{
    return strcmp(entry->d_name, name_of(strtoull(entry->d_name, NULL, 16)).text) == 0;
}

bool segment_list(const char *directory, struct segment_list *list, struct failure *failure)
{
    struct dirent **entries;
    int count = scandir(directory, &entries, is_segment, alphasort);
    if (count < 0)
        return file_failure(failure, "list", directory);
    *list = (struct segment_list){NEW_ARRAY(u64, (size_t)count + 1), (size_t)count};
    for (int i = 0; i < count; i++) {
        list->numbers[i] = strtoull(entries[i]->d_name, NULL, 16);
        free(entries[i]);
    }
    free(entries);
    return true;
}

void segment_header(u8 header[SEGMENT_HEADER_BYTES], const char *magic,
                    struct journal_identity identity)
{
    memcpy(header, magic, MAGIC_BYTES);
    store_le(header + 8, FORMAT_VERSION, 4);
    store_le(header + 12, identity.node, 4);
    store_le(header + 16, identity.id, 8);
    store_le(header + 24, XXH64(header, 24, 0), 8);
}

bool segment_create(const char *directory, u64 number, struct journal_identity identity,
                    struct failure *failure)
{
    u8 header[SEGMENT_HEADER_BYTES];
    segment_header(header, JOURNAL_MAGIC, identity);
    return replace_file(directory, name_of(number).text, header, sizeof header, failure);
}

bool segment_read_identity(const char *path, const char *magic, struct journal_identity *identity,
                           struct failure *failure)
{
    u8 header[SEGMENT_HEADER_BYTES] = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return file_failure(failure, "open", path);
    bool was_read = read(file, header, sizeof header) >= 0 || file_failure(failure, "read", path);
    close(file);
    if (!was_read)
        return false;
    if (memcmp(header, magic, MAGIC_BYTES) != 0 || load64_le(header + 24) != XXH64(header, 24, 0))
        return FAIL(failure, "%s is not a %s, or its header is damaged", path,
                    strcmp(magic, JOURNAL_MAGIC) == 0 ? "journal segment" : "capture");
    if (load32_le(header + 8) > FORMAT_VERSION)
        return FAIL(failure, "%s has format %u, from a later release", path, load32_le(header + 8));
    *identity = (struct journal_identity){.id = load64_le(header + 16),
                                          .node = load32_le(header + 12),
                                          .format = load32_le(header + 8)};
    return true;
}

/* Seeded with the journal's id, so a miner cannot plant a frame in its own bytes for a search past
 * damage to find. */
static u64 frame_checksum(const u8 *frame, size_t payload_size, u64 journal_id)
{
    return XXH64(frame + FRAME_CHECKED_FROM, FRAME_HEADER_BYTES - FRAME_CHECKED_FROM + payload_size,
                 journal_id);
}

void frame_append(struct buffer *out, u64 journal_id, const struct frame *frame)
{
    u8 *bytes = buffer_extend(out, FRAME_HEADER_BYTES + frame->payload.size);
    memcpy(bytes, frame_magic, sizeof frame_magic);
    store_le(bytes + 12, frame->payload.size, 4);
    store_le(bytes + 16, frame->sequence, 8);
    store_le(bytes + 24, frame->previous, 8);
    memcpy(bytes + FRAME_HEADER_BYTES, frame->payload.data, frame->payload.size);
    store_le(bytes + 4, frame_checksum(bytes, frame->payload.size, journal_id), 8);
}

bool segment_reader_open(struct segment_reader *reader, struct path path, u64 journal_id,
                         struct failure *failure)
{
    *reader = (struct segment_reader){
        .path = path, .journal_id = journal_id, .offset = SEGMENT_HEADER_BYTES};
    reader->file = open(reader->path.text, O_RDONLY | O_CLOEXEC);
    if (reader->file < 0)
        return file_failure(failure, "open", reader->path.text);
    reader->size = (u64)lseek(reader->file, 0, SEEK_END);
    return true;
}

void segment_reader_close(struct segment_reader *reader)
{
    if (reader->file >= 0)
        close(reader->file);
    reader->file = -1;
    buffer_free(&reader->bytes);
}

static const u8 *read_at(struct segment_reader *reader, u64 offset, size_t size)
{
    reader->bytes.size = 0;
    u8 *bytes = buffer_extend(&reader->bytes, size);
    errno = ENODATA; /* if the file is shorter than it was */
    return pread(reader->file, bytes, size, (off_t)offset) == (ssize_t)size ? bytes : NULL;
}

static enum frame_result frame_at(struct segment_reader *reader, u64 offset, struct frame *frame)
{
    const u8 *bytes = read_at(reader, offset, FRAME_HEADER_BYTES);
    if (!bytes)
        return FRAME_FAILED;
    size_t size = load32_le(bytes + 12);
    u64 end = offset + FRAME_HEADER_BYTES + size;
    if (memcmp(bytes, frame_magic, sizeof frame_magic) != 0 || size > PAYLOAD_MAX ||
        end > reader->size)
        return FRAME_NONE;
    if (!(bytes = read_at(reader, offset, FRAME_HEADER_BYTES + size)))
        return FRAME_FAILED;
    if (load64_le(bytes + 4) != frame_checksum(bytes, size, reader->journal_id))
        return FRAME_NONE;
    *frame = (struct frame){
        load64_le(bytes + 16), load64_le(bytes + 24), {bytes + FRAME_HEADER_BYTES, size}};
    reader->offset = end;
    return FRAME_READ;
}

/* Moves `offset` on to the next place where a frame might start. */
static bool search_on(struct segment_reader *reader, u64 *offset)
{
    u64 left = reader->size - ++*offset;
    size_t size = left < SEARCH_BYTES ? left : SEARCH_BYTES;
    const u8 *bytes = read_at(reader, *offset, size);
    if (!bytes)
        return false;
    const u8 *found = memmem(bytes, size, frame_magic, sizeof frame_magic);
    *offset += found ? (size_t)(found - bytes) : size - sizeof frame_magic;
    return true;
}

enum frame_result segment_next(struct segment_reader *reader, struct frame *frame,
                               struct failure *failure)
{
    enum frame_result result = FRAME_NONE;
    for (u64 offset = reader->offset;
         result == FRAME_NONE && offset + FRAME_HEADER_BYTES <= reader->size;) {
        result = frame_at(reader, offset, frame);
        if (result == FRAME_NONE && !search_on(reader, &offset))
            result = FRAME_FAILED;
    }
    if (result == FRAME_FAILED)
        file_failure(failure, "read", reader->path.text);
    return result;
}

bool segment_find_end(const char *directory, u64 number, u64 journal_id, struct segment_end *end,
                      struct failure *failure)
{
    struct segment_reader reader;
    if (!segment_reader_open(&reader, segment_path(directory, number), journal_id, failure))
        return false;
    struct frame frame = {.sequence = number - 1};
    enum frame_result result;
    do
        result = segment_next(&reader, &frame, failure);
    while (result == FRAME_READ);
    *end = (struct segment_end){frame.sequence, reader.offset, reader.size - reader.offset};
    segment_reader_close(&reader);
    return result == FRAME_NONE;
}
