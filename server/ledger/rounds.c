#include "server/ledger/rounds.h"

#include "hashcore/queue.h"
#include "proto/memory.h"

void stakes_add(struct stakes *stakes, struct stake **latest, const char *miner, u64 height,
                struct work work)
{
    if (!*latest || (*latest)->height != height) {
        *latest = NEW(struct stake);
        **latest = (struct stake){stakes->first, miner, height, {0}};
        stakes->first = *latest;
    }
    work_add(&(*latest)->work, work);
}

static void start_operation(struct script_call *call, struct span pool, const char *operation)
{
    struct buffer key = {0};
    buffer_printf(&key, "assay:{%.*s}:round", (int)pool.size, (const char *)pool.data);
    arguments_add(&call->keys, key.data, key.size);
    arguments_add_text(&call->values, operation);
    buffer_free(&key);
}

void stakes_drain(struct stakes *stakes, const char *pool, struct script_call *call)
{
    struct buffer text = {0};
    while (stakes->first) {
        u64 height = stakes->first->height, count = 0;
        for (struct stake *each = stakes->first; each && each->height == height; each = each->next)
            count++;
        start_operation(call, span_of(pool), "round");
        arguments_add_number(&call->values, height);
        arguments_add_number(&call->values, count);
        for (struct stake *stake; count-- && (stake = stakes->first); free(stake)) {
            stakes->first = stake->next;
            text.size = 0;
            work_format(&text, stake->work);
            arguments_add_text(&call->values, stake->miner);
            arguments_add(&call->values, text.data, text.size);
        }
    }
    buffer_free(&text);
}

void find_add_operation(const struct find_record *find, struct script_call *call)
{
    char *miner = redis_escape(find->miner), *worker = redis_escape(find->worker);
    char time[DECIMAL_MAX], reward[DECIMAL_MAX];
    const struct {
        const char *name;
        struct span value;
    } fields[] = {
        {"miner", span_of(miner)},
        {"worker", span_of(worker)},
        {"hash", find->hash},
        {"transaction", find->transaction_id},
        {"difficulty", find->difficulty},
        {"answer", find->answer},
        {"time", {time, (size_t)(decimal_write(time, find->unix_milliseconds) - time)}},
        {"reward", {reward, (size_t)(decimal_write(reward, find->reward) - reward)}},
    };
    struct arguments *values = &call->values;
    start_operation(call, find->pool, "block");
    arguments_add(values, find->id.data, find->id.size);
    arguments_add_number(values, find->height);
    arguments_add_text(values, find_state_name(find->state));
    arguments_add_number(values, find->settled);
    arguments_add_number(values, COUNT_OF(fields));
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        arguments_add_text(values, fields[i].name);
        arguments_add(values, fields[i].value.data, fields[i].value.size);
    }
    free(miner);
    free(worker);
}
