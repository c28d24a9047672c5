#include "server/capture/writer.h"

#include "proto/memory.h"
#include "server/base/log.h"
#include "server/base/process.h"
#include "server/ledger/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#define UNWRITTEN_MAX ((u64)64 << 20)

struct capture {
    struct path path;
    int file;
    struct journal_identity identity;
    u64 max_size;
    _Atomic u64 size, unwritten, connections;
    atomic_bool ended;
};

struct pending_write {
    uv_fs_t request;
    struct capture *capture;
    struct buffer frame;
};

static void end_early(struct capture *capture, const char *why)
{
    if (!atomic_exchange(&capture->ended, true))
        log_line(LOG_WARNING, "the capture in %s ends here: %s", capture->path.text, why);
}

bool capture_is_on(const struct capture *capture)
{
    return capture && !capture->ended;
}

u64 capture_next_connection(struct capture *capture)
{
    return capture->connections++;
}

/* A frame's sequence is its offset, so a reader can tell that none is missing before it. Returns
 * that offset, or 0 if the capture has ended. */
static u64 make_frame(struct capture *capture, struct buffer *frame, struct buffer *events)
{
    u64 size = FRAME_HEADER_BYTES + events->size, offset = atomic_fetch_add(&capture->size, size);
    if (offset + size > capture->max_size)
        end_early(capture, "it has reached capture.max_size");
    bool fits = !capture->ended;
    if (fits)
        frame_append(frame, capture->identity.id,
                     &(struct frame){.sequence = offset, .payload = span_of_buffer(events)});
    buffer_free(events);
    return fits ? offset : 0;
}

static void on_written(uv_fs_t *request)
{
    struct pending_write *write = CONTAINER_OF(request, struct pending_write, request);
    if (request->result != (ssize_t)write->frame.size)
        end_early(write->capture,
                  uv_strerror(request->result < 0 ? (int)request->result : UV_ENOSPC));
    write->capture->unwritten -= write->frame.size;
    uv_fs_req_cleanup(request);
    buffer_free(&write->frame);
    free(write);
}

void capture_write(struct capture *capture, uv_loop_t *loop, struct buffer *events)
{
    if (!events->size)
        return;
    if (capture->unwritten > UNWRITTEN_MAX)
        end_early(capture, "the disk is not keeping up");
    struct buffer frame = {0};
    u64 offset = make_frame(capture, &frame, events);
    if (!offset)
        return;
    struct pending_write *write = NEW(struct pending_write);
    write->capture = capture;
    write->frame = frame;
    capture->unwritten += frame.size;
    uv_fs_write(loop, &write->request, capture->file, &(uv_buf_t){frame.data, frame.size}, 1,
                (int64_t)offset, on_written);
}

static void write_now(struct capture *capture, struct buffer *events)
{
    struct buffer frame = {0};
    u64 offset = make_frame(capture, &frame, events);
    if (offset && !write_all_at(capture->file, frame.data, frame.size, offset))
        end_early(capture, strerror(errno));
    buffer_free(&frame);
}

static bool create(struct capture *capture, const char *path, struct failure *failure)
{
    unsigned taken = 0;
    do {
        snprintf(capture->path.text, sizeof capture->path.text, taken ? "%s.%u" : "%s", path,
                 taken);
        capture->file = open(capture->path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
    } while (capture->file < 0 && errno == EEXIST && ++taken);
    if (capture->file < 0)
        return file_failure(failure, "create", capture->path.text);
    u8 header[SEGMENT_HEADER_BYTES];
    segment_header(header, CAPTURE_MAGIC, capture->identity);
    capture->size = sizeof header;
    if (!write_all_at(capture->file, header, sizeof header, 0))
        end_early(capture, strerror(errno));
    return true;
}

struct capture *capture_open(const struct config *config, struct failure *failure)
{
    struct capture *capture = NEW(struct capture);
    capture->max_size = config->capture_size;
    capture->identity.node = config->node;
    random_bytes(&capture->identity.id, sizeof capture->identity.id);
    if (!create(capture, config->capture_path, failure)) {
        free(capture);
        return NULL;
    }
    log_line(LOG_INFO, "capturing to %s", capture->path.text);
    struct buffer events = {0};
    for (const struct port_config *port = config->ports; port < config->ports + config->port_count;
         port++)
        event_write(&events, &(struct event){.type = EVENT_PORT,
                                             .bytes = {span_of(port->pool->name),
                                                       span_of(port->pool->algo->name)},
                                             .numbers = {port->short_targets, port->nicehash}});
    write_now(capture, &events);
    return capture;
}

void capture_close(struct capture *capture)
{
    struct buffer events = {0};
    event_write(&events, &(struct event){.type = EVENT_END});
    write_now(capture, &events);
    close(capture->file);
    free(capture);
}
