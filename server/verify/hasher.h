/* All the engines as one. It sends each task where it will finish first, has the CPU confirm any
 * result that goes against a miner, and takes a faulty device out and redoes its work. So any
 * result that comes back can be relied on. Threads: submit and room may be called from
 * any thread, the others from one at a time. */
#ifndef SERVER_VERIFY_HASHER_H
#define SERVER_VERIFY_HASHER_H

#include "cl/gpu_engine.h"
#include "hashcore/randomx/policy.h"

#define MAX_ENGINES (1 + MAX_DEVICES)

enum backend { BACKEND_AUTO, BACKEND_CPU, BACKEND_OPENCL };

struct hasher_options {
    enum backend backend;
    unsigned cpu_threads; /* 0 for one on each core */
    uint32_t devices;     /* a bit for each entry of devices_list; 0 lets the backend pick */
    /* Work that a device leaves to be confirmed or redone comes back `unchecked` if it would wait
     * longer than this. 0 for no limit. */
    double max_wait_seconds;
    bool light_randomx; /* never build a dataset */
    struct gpu_options gpu;
};

struct hash_client {
    /* Runs on an engine's thread, and takes the queue. */
    void (*deliver)(struct hash_client *client, struct queue *tasks);
};

struct hash_task {
    struct hash_item item;
    struct hash_client *client;
    bool unchecked;    /* it came back without a result, which is our fault */
    bool confirm_miss; /* a miner says that it meets the target */
    uint8_t engine;    /* whose result stands */
    uint8_t doubted;   /* the device that the CPU is checking, or 0; start at 0 */
    bool doubted_meets_target;
    uint8_t doubted_hash[HASH_BYTES];
};

static inline struct hash_task *task_of(struct link *link)
{
    return CONTAINER_OF(link, struct hash_task, item.link);
}

bool backend_parse(enum backend *backend, const char *name);

/* Starts with the CPU alone, which is engine 0 and can take any task. */
struct hasher *hasher_open(const struct hasher_options *options, struct failure *failure);
/* Opens the devices that the backend calls for, the first time; then gets them ready for `algo`, if
 * it is not NULL. This can take seconds. Only `opencl` can fail, when no device works.
 * RandomX is for the CPU under every backend. */
bool hasher_prepare(struct hasher *hasher, const struct algo *algo, struct failure *failure);
/* Every task must have been delivered. */
void hasher_close(struct hasher *hasher);

/* Takes all of `tasks`, which are of one algorithm. If it is quicker to hash them on this thread,
 * and `done` is not NULL, they are added to `done` and not delivered. */
void hasher_submit(struct hasher *hasher, struct queue *tasks, struct queue *done);

/* From any thread. Hashes one task on the CPU, ahead of every backlog, and delivers it to
 * task->client. It never comes back unchecked, and needs no hasher_prepare. */
void hasher_submit_urgent(struct hasher *hasher, struct hash_task *task);

/* For a task that has been delivered. If its result is a device's, this has the CPU hash it again
 * in the same way, and returns true. */
bool hasher_confirm(struct hasher *hasher, struct hash_task *task);

/* From any thread; returns at once. Keeps RandomX seeds ready. `owner` is a small number, such as a
 * pool's index. `next` may be NULL. The owner's previous seed stays ready too. */
void hasher_keep_seeds(struct hasher *hasher, size_t owner, const uint8_t *current,
                       const uint8_t *next);

/* From any thread. */
enum seed_mode hasher_seed_mode(struct hasher *hasher, const uint8_t *seed);

/* How many more tasks could be done within `seconds`; negative when the backlog is longer. However
 * short the time, there is room to keep every engine busy. */
int64_t hasher_room(struct hasher *hasher, const struct algo *algo, double seconds);

/* Tasks a second, with every engine busy. */
double hasher_rate(struct hasher *hasher, const struct algo *algo);
double hasher_cpu_rate(struct hasher *hasher, const struct algo *algo);

/* NULL past the last engine. */
const char *hasher_engine_name(struct hasher *hasher, size_t engine);

struct engine_report {
    bool taken_out;
    size_t pending; /* of all algorithms */
};

/* From any thread. */
struct engine_report hasher_engine_report(struct hasher *hasher, size_t index);

/* For tests: takes over an engine that was opened with hasher_callbacks. */
void hasher_add_engine(struct hasher *hasher, struct engine *engine);
struct engine_callbacks hasher_callbacks(struct hasher *hasher);

#endif
