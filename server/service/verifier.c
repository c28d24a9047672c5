#include "server/service/verifier.h"

#include "proto/lines.h"
#include "proto/memory.h"
#include "server/base/process.h"
#include "server/verify/hash_line.h"

#include <math.h>

/* Parts of max_queue_seconds. Miners' reads pause at a quarter, and their shares are busy at one.
 */
#define BACKLOG_PART (1.0 / 6)
#define LONE_LINE_BACKLOG_PART 0.5
#define POLL_SECONDS 0.005
#define LAST_ANSWERS_SECONDS 3.0
#define PATIENCE_SECONDS 240.0

enum { TASKS_AT_ONCE = 1024 };

/* Tasks of one algorithm and seed. Going a run at a time, a request needs each seed built once. */
struct run {
    const struct algo *algo;
    const u8 *seed;
    struct queue tasks;
};

struct order {
    struct verifier *verifier;
    struct hash_line *lines;
    size_t line_count;
    struct run runs[ALGO_COUNT + SEEDS_AT_ONCE];
    size_t run_count, seed_count;
    struct hash_client client;
    pthread_mutex_t lock; /* of `hashing` */
    pthread_cond_t finished;
    size_t hashing;
};

struct verifier *verifier_new(struct hasher *hasher, double max_queue_seconds)
{
    struct verifier *verifier = NEW(struct verifier);
    verifier->hasher = hasher;
    verifier->max_queue_seconds = max_queue_seconds;
    pthread_mutex_init(&verifier->lock, NULL);
    pthread_mutex_init(&verifier->quota.lock, NULL);
    return verifier;
}

void verifier_stop(struct verifier *verifier)
{
    verifier->stopping = true;
    struct timespec pause = timespec_of(POLL_SECONDS);
    while (verifier->orders_hashing)
        nanosleep(&pause, NULL);
    double deadline = monotonic_seconds() + LAST_ANSWERS_SECONDS;
    while (!quota_is_idle(&verifier->quota) && monotonic_seconds() < deadline)
        nanosleep(&pause, NULL);
}

void verifier_count(struct verifier *verifier, const struct hash_task *task)
{
    verifier->hashed[task->engine] += !task->unchecked;
}

/* Hold the verifier's lock. */
static bool afford_seed(struct verifier *verifier, const u8 *seed, struct denial *denial)
{
    if (!seed || hasher_seed_mode(verifier->hasher, seed) != SEED_ABSENT)
        return true;
    double wait = seed_budget_spend(&verifier->seeds, seed, monotonic_seconds());
    return wait == 0 || DENY(denial, (unsigned)ceil(wait),
                             "too many new RandomX seeds: up to %d, then one in %d seconds",
                             SEEDS_AT_ONCE, SECONDS_FOR_A_SEED);
}

bool verifier_submit(struct verifier *verifier, struct hash_task *task, struct denial *denial)
{
    if (hasher_room(verifier->hasher, task->item.algo,
                    LONE_LINE_BACKLOG_PART * verifier->max_queue_seconds) <= 0)
        return DENY(denial, 1, "the queue is full");
    pthread_mutex_lock(&verifier->lock);
    bool afforded = afford_seed(verifier, task->item.seed, denial);
    pthread_mutex_unlock(&verifier->lock);
    struct queue alone = {0};
    queue_push(&alone, &task->item.link);
    if (afforded)
        hasher_submit(verifier->hasher, &alone, NULL);
    return afforded;
}

static void deliver(struct hash_client *client, struct queue *tasks)
{
    struct order *order = CONTAINER_OF(client, struct order, client);
    size_t count = tasks->count;
    for (struct link *link; (link = queue_pop(tasks));)
        verifier_count(order->verifier, task_of(link));
    pthread_mutex_lock(&order->lock);
    if (!(order->hashing -= count))
        pthread_cond_signal(&order->finished);
    pthread_mutex_unlock(&order->lock);
}

static bool belongs_to(const struct run *run, const struct hash_item *item)
{
    return run->algo == item->algo &&
           (!run->seed || !item->seed || memcmp(run->seed, item->seed, HASH_BYTES) == 0);
}

static bool join_run(struct order *order, struct hash_task *task, struct denial *denial)
{
    const struct hash_item *item = &task->item;
    struct run *run = order->runs, *end = run + order->run_count;
    while (run < end && !belongs_to(run, item))
        run++;
    if (run == end) {
        if (item->seed && ++order->seed_count > SEEDS_AT_ONCE)
            return DENY(denial, 0, "a request may hold up to %d RandomX seeds", SEEDS_AT_ONCE);
        order->runs[order->run_count++] = (struct run){.algo = item->algo, .seed = item->seed};
    }
    task->client = &order->client;
    queue_push(&run->tasks, &task->item.link);
    return true;
}

static size_t count_lines(struct span text)
{
    struct lines lines = {0};
    size_t count = 0;
    lines_add(&lines, text.data, text.size);
    for (struct line line; lines_next(&lines, HASH_LINE_MAX, &line);)
        count++;
    return count;
}

static bool read_lines(struct order *order, struct span text, struct denial *denial)
{
    struct lines lines = {0};
    lines_add(&lines, text.data, text.size);
    for (struct line line; lines_next(&lines, HASH_LINE_MAX, &line);) {
        struct hash_line *read = &order->lines[order->line_count++];
        if (hash_line_read(read, &line) && !join_run(order, &read->task, denial))
            return false;
    }
    return true;
}

static bool admit(struct order *order, struct holdings *own, struct denial *denial)
{
    struct verifier *verifier = order->verifier;
    const struct run *end = order->runs + order->run_count;
    double seconds = 0;
    for (const struct run *run = order->runs; run < end; run++)
        seconds += (double)run->tasks.count / hasher_rate(verifier->hasher, run->algo);
    bool admitted = quota_take(&verifier->quota, own, HASHING_SECONDS, seconds, denial);
    pthread_mutex_lock(&verifier->lock);
    for (const struct run *run = order->runs; admitted && run < end; run++)
        admitted = afford_seed(verifier, run->seed, denial);
    pthread_mutex_unlock(&verifier->lock);
    return admitted;
}

/* An order may always have one task in the engines, so that larger ones cannot shut it out. False
 * if its seed has made way for another since, and cannot be had again yet. */
static bool feed(struct order *order, struct run *run, size_t *fed)
{
    struct verifier *verifier = order->verifier;
    struct queue slice = {0};
    pthread_mutex_lock(&verifier->lock);
    int64_t room =
        hasher_room(verifier->hasher, run->algo, BACKLOG_PART * verifier->max_queue_seconds);
    pthread_mutex_lock(&order->lock);
    bool is_turn = room > 0 || !order->hashing;
    pthread_mutex_unlock(&order->lock);
    bool afforded = !is_turn || afford_seed(verifier, run->seed, &(struct denial){0});
    if (is_turn && afforded)
        do
            queue_push(&slice, queue_pop(&run->tasks));
        while (run->tasks.first && --room > 0 && slice.count < TASKS_AT_ONCE);
    pthread_mutex_lock(&order->lock);
    order->hashing += *fed = slice.count;
    pthread_mutex_unlock(&order->lock);
    hasher_submit(verifier->hasher, &slice, NULL);
    pthread_mutex_unlock(&verifier->lock);
    return afforded;
}

static void hash_all(struct order *order)
{
    double deadline = monotonic_seconds() + PATIENCE_SECONDS;
    struct timespec pause = timespec_of(POLL_SECONDS);
    for (struct run *run = order->runs; run < order->runs + order->run_count; run++) {
        for (size_t fed; run->tasks.first && !order->verifier->stopping &&
                         monotonic_seconds() < deadline && feed(order, run, &fed);)
            if (!fed)
                nanosleep(&pause, NULL);
        for (struct link *link; (link = queue_pop(&run->tasks));)
            task_of(link)->unchecked = true;
    }
    pthread_mutex_lock(&order->lock);
    while (order->hashing)
        pthread_cond_wait(&order->finished, &order->lock);
    pthread_mutex_unlock(&order->lock);
}

bool verifier_answer(struct verifier *verifier, struct span text, struct holdings *own,
                     struct buffer *answers, struct denial *denial)
{
    size_t count = count_lines(text);
    if (!quota_take(&verifier->quota, own, BODY_LINES, (double)count, denial))
        return false;
    struct order order = {.verifier = verifier,
                          .lines = NEW_ARRAY(struct hash_line, count + 1),
                          .client.deliver = deliver,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .finished = PTHREAD_COND_INITIALIZER};
    bool admitted = read_lines(&order, text, denial) && admit(&order, own, denial);
    verifier->orders_hashing++;
    if (admitted)
        hash_all(&order);
    verifier->orders_hashing--;
    for (size_t i = 0; i < order.line_count; i++) {
        if (admitted)
            hash_line_write(&order.lines[i], answers);
        hash_line_free(&order.lines[i]);
    }
    free(order.lines);
    pthread_mutex_destroy(&order.lock);
    pthread_cond_destroy(&order.finished);
    return admitted;
}
