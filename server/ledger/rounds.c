#include "server/ledger/rounds.h"

#include "hashcore/queue.h"
#include "proto/memory.h"

static bool is_like(const struct stake *stake, u64 height, bool in_layout)
{
    return stake->height == height && stake->in_layout == in_layout;
}

void stakes_add(struct stakes *stakes, struct stake **latest, const char *miner, u64 height,
                bool in_layout, struct work work)
{
    if (!*latest || !is_like(*latest, height, in_layout)) {
        *latest = NEW(struct stake);
        **latest = (struct stake){stakes->first, miner, height, in_layout, {0}};
        stakes->first = *latest;
    }
    work_add(&(*latest)->work, work);
}

void arguments_add_work(struct arguments *arguments, struct work work, struct buffer *scratch)
{
    scratch->size = 0;
    work_format(scratch, work);
    arguments_add(arguments, scratch->data, scratch->size);
}

void round_start_operation(struct script_call *call, struct span pool, const char *operation)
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
        bool in_layout = stakes->first->in_layout;
        for (struct stake *each = stakes->first; each && is_like(each, height, in_layout);
             each = each->next)
            count++;
        round_start_operation(call, span_of(pool), "round");
        arguments_add_number(&call->values, height);
        arguments_add_number(&call->values, in_layout);
        arguments_add_number(&call->values, count);
        for (struct stake *stake; count-- && (stake = stakes->first); free(stake)) {
            stakes->first = stake->next;
            arguments_add_text(&call->values, stake->miner);
            arguments_add_work(&call->values, stake->work, &text);
        }
    }
    buffer_free(&text);
}

void find_add_operation(const struct find_record *find, bool was_lost, bool in_layout,
                        struct script_call *call)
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
    round_start_operation(call, find->pool, "block");
    arguments_add(values, find->id.data, find->id.size);
    arguments_add_number(values, find->height);
    arguments_add_text(values, find_state_name(find->state));
    arguments_add_number(values, find->settled);
    arguments_add_number(values, was_lost);
    arguments_add_number(values, in_layout);
    arguments_add_number(values, COUNT_OF(fields));
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        arguments_add_text(values, fields[i].name);
        arguments_add(values, fields[i].value.data, fields[i].value.size);
    }
    free(miner);
    free(worker);
}
