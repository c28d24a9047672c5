#include "server/ledger/layout.h"

#include "server/base/process.h"
#include "server/ledger/rounds.h"

void layout_add_operation(const struct pool_config *pool, struct script_call *call)
{
    if (!pool->layout.name)
        return;
    round_start_operation(call, span_of(pool->name), "layout");
    arguments_add_text(&call->values, pool->layout.name);
    arguments_add_text(&call->values, pool->layout.coin);
    arguments_add_number(&call->values, unix_microseconds() / 1000);
}

void stint_add_operation(const struct stint *stint, const char *pool, struct script_call *call)
{
    if (!stint->accepted && !stint->rejected)
        return;
    struct arguments *values = &call->values;
    struct buffer scratch = {0};
    round_start_operation(call, span_of(pool), "stint");
    arguments_add_text(values, stint->miner);
    arguments_add_text(values, stint->worker);
    arguments_add_text(values, stint->address);
    arguments_add_number(values, stint->last_milliseconds);
    arguments_add_number(values, stint->accepted);
    arguments_add_work(values, stint->work, &scratch);
    arguments_add_number(values, stint->rejected);
    arguments_add_work(values, stint->rejected_work, &scratch);
    buffer_free(&scratch);
}
