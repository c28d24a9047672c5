#include "server/jobs/job_book.h"

#include "proto/memory.h"

void job_release(struct job *job)
{
    if (--job->holders)
        return;
    key_set_free(&job->keys);
    block_release(job->block);
    free(job);
}

static void drop_from(struct job **first)
{
    for (struct job *job; (job = *first); job_release(job))
        *first = job->older;
}

struct job *job_new(struct block *block, struct work difficulty, size_t bytes)
{
    struct job *job = must_have(malloc(sizeof *job + bytes));
    *job = (struct job){.difficulty = difficulty,
                        .block = block_hold(block),
                        .stale_from = UINT64_MAX,
                        .holders = 1};
    return job;
}

void job_book_add(struct job_book *book, struct job *job, struct input_marks input)
{
    job->id = book->next_id++;
    job->older = book->newest;
    book->newest = job;

    struct job **excess = &book->newest;
    for (u32 kept = 0, keys = 0; *excess && kept < JOBS_KEPT && keys <= JOB_SHARES_KEPT; kept++) {
        keys += (*excess)->keys.used;
        excess = &(*excess)->older;
    }
    if (*excess && (*excess)->stale_from > input.read)
        book->forgotten_until = input.arrived;
    drop_from(excess);
}

void job_book_expire(struct job_book *book, struct input_marks input)
{
    struct job **job = &book->newest;
    for (; *job && (*job)->stale_from > input.read; job = &(*job)->older) {
        if ((*job)->stale_from > input.arrived)
            (*job)->stale_from = input.arrived;
        if ((*job)->stale_from <= input.read) /* it can take no more shares */
            key_set_free(&(*job)->keys);
    }
    drop_from(job); /* stale since an earlier block */
}

void job_book_free(struct job_book *book)
{
    drop_from(&book->newest);
}

enum verdict job_book_find(const struct job_book *book, u64 id, u64 arrival, struct job **job)
{
    *job = book->newest;
    while (*job && (*job)->id != id)
        *job = (*job)->older;
    if (*job) {
        bool full = (*job)->keys.used >= 2 * JOB_SHARES_TO_RETIRE;
        return arrival >= (*job)->stale_from || full ? VERDICT_STALE : VERDICT_ACCEPTED;
    }
    if (id < book->first_id || id >= book->next_id)
        return VERDICT_UNKNOWN_JOB;
    return arrival < book->forgotten_until ? VERDICT_BUSY : VERDICT_STALE;
}
