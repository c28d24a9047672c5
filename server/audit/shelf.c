#include "server/audit/shelf.h"

#include "proto/memory.h"
#include "server/ledger/evidence.h"
#include "server/ledger/worth.h"

struct shelved {
    u64 id;
    struct buffer record; /* until a job asks for it, as format 1 does not name the algorithm */
    struct block *block;
};

/* Where the id is, or belongs. */
static size_t place_of(const struct shelf *shelf, u64 id)
{
    size_t low = 0;
    for (size_t high = shelf->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (shelf->entries[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void put(struct shelf *shelf, struct span record)
{
    u64 id = block_id_of_record(record);
    size_t place = place_of(shelf, id), after = shelf->count - place;
    if (after && shelf->entries[place].id == id)
        return;
    shelf->entries = must_have(realloc(shelf->entries, ++shelf->count * sizeof *shelf->entries));
    struct shelved *entry = &shelf->entries[place];
    memmove(entry + 1, entry, after * sizeof *entry);
    *entry = (struct shelved){.id = id};
    buffer_add(&entry->record, record.data, record.size);
}

bool shelf_fill(struct shelf *shelf, struct path journal, struct period period,
                struct failure *failure)
{
    struct walk walk;
    if (!walk_open(&walk, journal, period, failure))
        return false;
    enum record_type type;
    while ((type = walk_next(&walk, failure)) != RECORD_END && type != RECORD_UNREADABLE) {
        shelf->end = walk.frame.sequence;
        if (type == RECORD_BLOCK)
            put(shelf, walk.records.block);
    }
    walk_close(&walk);
    return type == RECORD_END;
}

const struct block *shelf_find(struct shelf *shelf, const struct job_record *job)
{
    u64 id;
    if (!block_id_of_job(job, &id))
        return NULL;
    size_t place = place_of(shelf, id);
    if (place == shelf->count || shelf->entries[place].id != id)
        return NULL;
    struct shelved *entry = &shelf->entries[place];
    if (entry->record.size)
        entry->block = block_decode(algo_named(job->algo), span_of_buffer(&entry->record));
    buffer_free(&entry->record);
    return entry->block;
}

void shelf_free(struct shelf *shelf)
{
    for (size_t i = 0; i < shelf->count; i++) {
        buffer_free(&shelf->entries[i].record);
        block_release(shelf->entries[i].block);
    }
    free(shelf->entries);
}
