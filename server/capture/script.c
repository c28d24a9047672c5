#include "server/capture/script.h"

#include "hashcore/hex.h"
#include "proto/memory.h"
#include "server/connections/connection.h"

enum { CUE_MAX = 128 };

void script_add_block(struct script *script, struct block *block)
{
    script->blocks =
        must_have(reallocarray(script->blocks, script->count + 1, sizeof(struct block *)));
    script->blocks[script->count++] = block;
}

static int by_id(const void *a, const void *b)
{
    u64 first = (*(struct block *const *)a)->id, second = (*(struct block *const *)b)->id;
    return (first > second) - (first < second);
}

void script_finish(struct script *script)
{
    if (script->count)
        qsort(script->blocks, script->count, sizeof(struct block *), by_id);
}

void script_free(struct script *script)
{
    for (size_t i = 0; i < script->count; i++)
        block_release(script->blocks[i]);
    free(script->blocks);
}

void script_write_cue(struct buffer *out, const struct event *event)
{
    struct event cue = *event;
    struct buffer bytes = {0};
    if (cue.type == EVENT_LINE) /* the line itself follows as a miner would send it */
        cue.bytes[0].size = 0;
    event_write(&bytes, &cue);
    buffer_add_text(out, "!");
    buffer_add_hex(out, (const u8 *)bytes.data, bytes.size);
    buffer_add_text(out, "\n");
    buffer_free(&bytes);
}

static bool give_job(struct connection *connection, const struct event *cue)
{
    const struct script *script = connection->shard->services->script;
    const u64 *numbers = cue->numbers;
    struct block sought = {.id = numbers[JOB_BLOCK_ID]}, *key = &sought;
    struct block **found =
        script->count ? bsearch(&key, script->blocks, script->count, sizeof(struct block *), by_id)
                      : NULL;
    struct job_order order = {
        .difficulty = {numbers[JOB_WHOLE], numbers[JOB_FRACTION]},
        .clean = numbers[JOB_CLEAN],
        .input = {numbers[JOB_READ], numbers[JOB_ARRIVED]},
    };
    u128 units = work_units(order.difficulty);
    bool is_v1 = connection->session.dialect == &v1_dialect;
    if (!found || ((*found)->work != NULL) != is_v1 || order.difficulty.fraction >= WORK_ONE ||
        units < (is_v1 ? 1 : WORK_ONE) || units > work_units(connection->port->max_difficulty))
        return false;
    order.block = *found;
    memcpy(order.extranonce, cue->bytes[0].data, EXTRANONCE_BYTES);
    connection->session.dialect->write_job(connection, session_add_job(connection, &order),
                                           order.clean);
    return true;
}

static bool follow(struct connection *connection, const struct event *cue)
{
    struct session *session = &connection->session;
    if (cue->type == EVENT_LINE) {
        session->arrival = (struct arrival){cue->numbers[0], cue->unix_milliseconds};
        return true;
    }
    if (cue->bytes[0].size != EXTRANONCE_BYTES)
        return false;
    if (cue->type != EVENT_OPEN)
        return cue->type == EVENT_JOB && give_job(connection, cue);
    memcpy(session->extranonce, cue->bytes[0].data, EXTRANONCE_BYTES);
    session_set_id(session, cue->numbers[1]);
    return true;
}

bool script_take_cue(struct connection *connection, const struct line *line)
{
    if (line->text[0] != '!')
        return false;
    u8 bytes[CUE_MAX];
    struct fields fields = {{bytes, (line->size - 1) / 2}, false};
    struct event cue;
    if (fields.rest.size > sizeof bytes ||
        !hex_decode(bytes, fields.rest.size, line->text + 1, line->size - 1) ||
        !event_read(&fields, &cue) || !follow(connection, &cue))
        connection_end(connection);
    return true;
}
