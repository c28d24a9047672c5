/* The journal's files; docs/storage.md gives the format. A segment is a header and then frames. Its
 * number is one more than the sequence of the last frame before it. */
#ifndef SERVER_LEDGER_SEGMENT_H
#define SERVER_LEDGER_SEGMENT_H

#include "server/base/files.h"
#include "server/ledger/record.h"

#define FORMAT_VERSION 2 /* what is written; each earlier one is a part of it */
#define SEGMENT_HEADER_BYTES 32
#define FRAME_HEADER_BYTES 32
#define JOURNAL_MAGIC "ASSAYJNL"

struct journal_identity {
    u64 id; /* random, made with the first segment */
    u32 node;
    u32 format; /* as read */
};

struct frame {
    u64 sequence; /* rises, with jumps */
    u64 previous; /* the sequence of the frame before, so that a missing one shows */
    struct span payload;
};

struct segment_list {
    u64 *numbers; /* rising; the caller frees it */
    size_t count;
};

struct path segment_path(const char *directory, u64 number);
bool segment_list(const char *directory, struct segment_list *list, struct failure *failure);
bool segment_create(const char *directory, u64 number, struct journal_identity identity,
                    struct failure *failure);
/* A capture is framed the same way, under another `magic` of eight letters. */
void segment_header(u8 header[SEGMENT_HEADER_BYTES], const char *magic,
                    struct journal_identity identity);
bool segment_read_identity(const char *path, const char *magic, struct journal_identity *identity,
                           struct failure *failure);
void frame_append(struct buffer *out, u64 journal_id, const struct frame *frame);

struct segment_reader {
    struct path path;
    int file;
    u64 journal_id;
    u64 size;   /* frames are read up to here; at first the file's size */
    u64 offset; /* just past the last frame read */
    struct buffer bytes;
};

enum frame_result { FRAME_READ, FRAME_NONE, FRAME_FAILED };

bool segment_reader_open(struct segment_reader *reader, struct path path, u64 journal_id,
                         struct failure *failure);
/* Passes over damage to the next sound frame. `frame` borrows from the reader until the next call.
 */
enum frame_result segment_next(struct segment_reader *reader, struct frame *frame,
                               struct failure *failure);
void segment_reader_close(struct segment_reader *reader);

/* Of a segment's last sound frame, or its header if it has none. */
struct segment_end {
    u64 sequence, offset;
    u64 bytes_after;
};

bool segment_find_end(const char *directory, u64 number, u64 journal_id, struct segment_end *end,
                      struct failure *failure);

#endif
