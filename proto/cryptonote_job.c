#include "proto/cryptonote_job.h"

#include <string.h>

bool cn_target_read(struct cn_target *target, const u8 *wire, u32 size)
{
    if (size != 4 && size != 8)
        return false;
    *target = (struct cn_target){.wire_size = (u8)size};
    memcpy(target->wire, wire, size);
    u64 sent = load64_le(target->wire);
    if (!sent)
        return false;
    target->difficulty = (size == 4 ? UINT32_MAX : UINT64_MAX) / sent;
    target->value = size == 4 ? target_of_difficulty(target->difficulty) : sent;
    return true;
}

struct cn_target cn_target_make(u64 difficulty, bool short_form)
{
    struct cn_target target = {target_of_difficulty(difficulty), difficulty, .wire_size = 8};
    store_le(target.wire, target.value, 8);
    if (short_form) {
        u8 wire[4];
        store_le(wire, UINT32_MAX / difficulty, 4);
        cn_target_read(&target, wire, 4);
    }
    return target;
}
