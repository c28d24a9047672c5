/* The jobs that one connection has been given. Each job has bytes of its own, even when only the
 * difficulty changed: the same work under two targets would let a miner pick the better for each
 * hash. So no share can count under two jobs, and each job finds its own duplicates.
 *
 * Times here are offsets into the connection's input. A share is judged as of when its bytes
 * arrived, however long it then waited to be read. */
#ifndef SERVER_JOBS_JOB_BOOK_H
#define SERVER_JOBS_JOB_BOOK_H

#include "server/jobs/block.h"
#include "server/jobs/key_set.h"

#define JOBS_KEPT 16
/* At this many shares a miner is moved to a new job, and at twice as many the old one is stale. */
#define JOB_SHARES_TO_RETIRE 65536
/* A job is dropped once the later ones have taken more shares than this. */
#define JOB_SHARES_KEPT (2 * JOB_SHARES_TO_RETIRE)

struct job {
    struct work difficulty;
    struct job *older;
    struct block *block; /* held */
    u64 id, target, stale_from;
    struct key_set keys;
    u32 holders; /* the book, and each share under way */
    u8 bytes[];  /* the dialect's */
};

/* Start with `first_id` and `next_id` equal, and all else zero. */
struct job_book {
    u64 first_id, next_id;
    struct job *newest;
    u64 forgotten_until; /* a job was dropped while input up to here could still have needed it */
};

/* Where a connection's input stands. */
struct input_marks {
    u64 read, arrived;
};

struct job *job_new(struct block *block, struct work difficulty, size_t bytes);

/* Takes `job` and gives it its id. */
void job_book_add(struct job_book *book, struct job *job, struct input_marks input);
/* The chain has moved on. */
void job_book_expire(struct job_book *book, struct input_marks input);
void job_book_free(struct job_book *book);

/* Sets `job` if it is still known. Accepted here means that the job takes shares. */
enum verdict job_book_find(const struct job_book *book, u64 id, u64 arrival, struct job **job);

void job_release(struct job *job);

#endif
