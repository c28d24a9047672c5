#include "server/stats/views.h"

#include <inttypes.h>

struct key_suffix suffix_of(const char *miner, const char *worker)
{
    struct key_suffix suffix;
    snprintf(suffix.text, sizeof suffix.text, "%s%s%s%s", miner ? ":" : "", miner ? miner : "",
             worker ? ":" : "", worker ? worker : "");
    return suffix;
}

bool cursor_rank(const struct question *question, u64 *rank, struct refusal *refusal)
{
    if (parse_unsigned(question->cursor ? question->cursor : "0", UINT32_MAX, rank))
        return true;
    refusal->kind = REFUSAL_MISTAKE;
    return FAIL(&refusal->why, "cursor must be the \"next\" of an earlier page");
}

json_t *page_value(const char *name, json_t *items, u64 total, u64 next_rank)
{
    return json_pack("{so sI so}", name, items, "total", (json_int_t)total, "next",
                     next_rank < total ? json_sprintf("%" PRIu64, next_rank) : json_null());
}
