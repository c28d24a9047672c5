#include "server/capture/player.h"

#include "hashcore/engine.h"
#include "proto/memory.h"
#include "server/base/fifo.h"
#include "server/base/process.h"
#include "server/capture/reader.h"

enum {
    UNANSWERED_MAX = 1 << 16,
    OPENING_OR_CLOSING_MAX = 256,
    EVENTS_IN_A_TURN = 4096,
    SERVER_LINE_MAX = 1 << 18
};

struct sent_line {
    u64 number, unix_milliseconds;
    char *text;
    size_t size;
};

struct caller {
    uv_tcp_t tcp;
    uv_connect_t connect;
    uv_shutdown_t shutdown;
    struct player *player;
    u64 number, lines_read;
    bool was_ever_busy, leaving, writing;
    struct link writing_link;
    struct fifo unanswered;
    struct lines lines;
    struct buffer output;
};

struct player {
    struct playback *playback;
    struct failure *failure;
    bool failed, closed;
    uv_loop_t loop;
    uv_timer_t tick;
    uv_prepare_t turn_end;
    struct capture_reader reader;
    struct event event;
    bool event_is_waiting;
    u64 events_left, first_milliseconds;
    double started_at;
    struct caller **callers; /* by number */
    struct queue writers;
    size_t unanswered, in_transit;
};

static void check(struct player *player, int status)
{
    if (status < 0 && !player->failed && !player->closed)
        player->failed =
            !FAIL(player->failure, "a replayed connection failed: %s", uv_strerror(status));
}

static enum verdict captured_verdict(const struct caller *caller, u64 line_number)
{
    return (enum verdict)caller->player->playback->survey->verdicts[caller->number]
        .data[line_number];
}

static void note_difference(struct playback *playback, const struct difference *difference)
{
    playback->differing++;
    playback->differs(difference);
}

static void compare(struct caller *caller, enum verdict replayed)
{
    struct playback *playback = caller->player->playback;
    struct sent_line sent;
    fifo_pop(&caller->unanswered, &sent, sizeof sent);
    caller->player->unanswered--;
    enum verdict captured = captured_verdict(caller, sent.number);
    if (captured != NO_VERDICT && !caller->player->closed) {
        playback->compared++;
        if (captured != replayed)
            note_difference(playback, &(struct difference){caller->number,
                                                           sent.number,
                                                           sent.unix_milliseconds,
                                                           captured,
                                                           replayed,
                                                           {sent.text, sent.size}});
    }
    free(sent.text);
}

static void on_closed(uv_handle_t *handle)
{
    struct caller *caller = CONTAINER_OF(handle, struct caller, tcp);
    fifo_free(&caller->unanswered);
    lines_free(&caller->lines);
    buffer_free(&caller->output);
    free(caller);
}

/* A line that the server hung up on has no verdict now. */
static void hang_up(struct caller *caller)
{
    while (caller->unanswered.count)
        compare(caller, NO_VERDICT);
    caller->player->in_transit -= caller->leaving;
    caller->player->callers[caller->number] = NULL;
    uv_close((uv_handle_t *)&caller->tcp, on_closed);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    struct caller *caller = CONTAINER_OF(stream, struct caller, tcp);
    if (size < 0) {
        hang_up(caller);
        return;
    }
    lines_add(&caller->lines, buffer->base, (size_t)size);
    for (struct line line; lines_next(&caller->lines, SERVER_LINE_MAX, &line);) {
        json_error_t error;
        json_t *message = json_parse(line.text, line.size, 0, &error);
        if (!json_object_get(message, "method") && caller->unanswered.count)
            compare(caller, stratum_read_verdict(message));
        json_decref(message);
    }
    lines_keep(&caller->lines);
}

static void on_connected(uv_connect_t *request, int status)
{
    struct caller *caller = CONTAINER_OF(request, struct caller, connect);
    caller->player->in_transit--;
    check(caller->player,
          status ? status : uv_read_start(request->handle, lend_read_buffer, on_read));
}

static struct caller *call(struct player *player, const struct event *event)
{
    struct caller *caller = player->callers[event->connection] = NEW(struct caller);
    caller->player = player;
    caller->number = event->connection;
    const struct buffer *verdicts = &player->playback->survey->verdicts[caller->number];
    caller->was_ever_busy = verdicts->size && memchr(verdicts->data, VERDICT_BUSY, verdicts->size);
    player->in_transit++;
    uv_tcp_init(&player->loop, &caller->tcp);
    check(player,
          tcp_connect(&caller->connect, &caller->tcp, &player->playback->ports[event->numbers[0]],
                      caller->number, player->playback->survey->most_open, on_connected));
    return caller;
}

static void send_line(struct caller *caller, const struct event *event)
{
    struct player *player = caller->player;
    struct span line = event->bytes[0];
    struct sent_line sent = {caller->lines_read++, event->unix_milliseconds, NULL, line.size};
    enum verdict captured = captured_verdict(caller, sent.number);
    if (captured == VERDICT_BUSY || (captured == VERDICT_DUPLICATE && caller->was_ever_busy)) {
        player->playback->were_busy++;
        return;
    }
    script_write_cue(&caller->output, event);
    buffer_add(&caller->output, line.data, line.size);
    buffer_add_text(&caller->output, "\n");
    sent.text = memcpy(must_have(malloc(line.size + 1)), line.data, line.size);
    fifo_push(&caller->unanswered, &sent, sizeof sent);
    player->unanswered++;
}

static void act(struct player *player, const struct event *event)
{
    if (event->type == EVENT_PORT || event->type == EVENT_BLOCK || event->type == EVENT_VERDICT)
        return;
    struct caller *caller = player->callers[event->connection];
    if (!caller && event->type == EVENT_OPEN)
        caller = call(player, event);
    if (!caller && event->type == EVENT_LINE)
        note_difference(player->playback,
                        &(struct difference){event->connection, 0, event->unix_milliseconds,
                                             NO_VERDICT, NO_VERDICT, event->bytes[0]});
    if (!caller || caller->leaving)
        return;
    if (event->type == EVENT_LINE) {
        send_line(caller, event);
    } else if (event->type == EVENT_CLOSE) {
        caller->leaving = true;
        player->in_transit++;
    } else {
        script_write_cue(&caller->output, event);
    }
    if (!caller->writing)
        queue_push(&player->writers, &caller->writing_link);
    caller->writing = true;
}

static bool is_due(struct player *player, const struct event *event)
{
    uint64_t speed = player->playback->speed;
    if (!speed || !event->unix_milliseconds)
        return true;
    if (!player->first_milliseconds)
        player->first_milliseconds = event->unix_milliseconds;
    double recorded =
        ((double)event->unix_milliseconds - (double)player->first_milliseconds) / 1000;
    return recorded <= (monotonic_seconds() - player->started_at) * (double)speed;
}

/* A stream that breaks shows in on_read, which accounts for its lines. */
static void on_sent(uv_stream_t *stream, int status)
{
    (void)stream, (void)status;
}

static void on_turn_end(uv_prepare_t *handle)
{
    struct player *player = CONTAINER_OF(handle, struct player, turn_end);
    for (int i = 0;
         i < EVENTS_IN_A_TURN && player->events_left && player->unanswered < UNANSWERED_MAX &&
         player->in_transit < OPENING_OR_CLOSING_MAX;
         i++) {
        if (!player->event_is_waiting && !capture_next(&player->reader, &player->event)) {
            player->failed = !FAIL(player->failure, "the capture changed while it was played");
            break;
        }
        player->event_is_waiting = !is_due(player, &player->event);
        if (player->event_is_waiting)
            break;
        act(player, &player->event);
        player->events_left--;
    }
    for (struct link *link; (link = queue_pop(&player->writers));) {
        struct caller *caller = CONTAINER_OF(link, struct caller, writing_link);
        caller->writing = false;
        stream_send((uv_stream_t *)&caller->tcp, &caller->output, on_sent);
        if (caller->leaving)
            uv_shutdown(&caller->shutdown, (uv_stream_t *)&caller->tcp, NULL);
    }
}

static void on_tick(uv_timer_t *timer)
{
    struct player *player = CONTAINER_OF(timer, struct player, tick);
    player->playback->interrupted = stop_requested(0);
    if (!player->failed && !player->playback->interrupted &&
        (player->events_left || player->unanswered))
        return;
    player->closed = true;
    uv_close((uv_handle_t *)&player->tick, NULL);
    uv_close((uv_handle_t *)&player->turn_end, NULL);
    for (size_t i = 0; i < player->playback->survey->connection_count; i++)
        if (player->callers[i])
            hang_up(player->callers[i]);
}

bool play(struct playback *playback, struct failure *failure)
{
    struct player *player = NEW(struct player);
    bool played = capture_reader_open(&player->reader, playback->path, failure);
    if (played) {
        player->playback = playback;
        player->failure = failure;
        player->events_left = playback->survey->events;
        player->callers = NEW_ARRAY(struct caller *, playback->survey->connection_count + 1);
        player->started_at = monotonic_seconds();
        open_loop(&player->loop);
        uv_prepare_init(&player->loop, &player->turn_end);
        uv_prepare_start(&player->turn_end, on_turn_end);
        uv_timer_init(&player->loop, &player->tick);
        uv_timer_start(&player->tick, on_tick, 1, 1);
        uv_run(&player->loop, UV_RUN_DEFAULT);
        uv_loop_close(&player->loop);
        capture_reader_close(&player->reader);
        free(player->callers);
        played = !player->failed;
    }
    free(player);
    return played;
}
