#include "hashcore/cpu_engine.h"

#include "hashcore/interleave.h"
#include "hashcore/probe.h"
#include "hashcore/randomx/seeds.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t)2 << 20)
/* A worker takes this much work in headers at a time: long beside a thread hop, short for a miner.
 */
#define HEADER_TURN_SECONDS 250e-6
/* And this much in RandomX, where each hash of a run fills the scratchpad for the next. */
#define RANDOMX_TURN_SECONDS 0.01
#define RANDOMX_LIGHT_SECONDS 0.02
/* Urgent items can be forged, so workers give way to them for only this part of the time, of which
 * this much can be saved up. */
#define GIVE_WAY_PART 0.1
#define GIVE_WAY_SECONDS_SAVED 0.25
/* Steps of niceness, where the system allows it: four fifths of a core shared with a worker. */
#define LANE_PRIORITY 6

struct worker {
    struct cpu_engine *cpu;
    pthread_t thread;
    void *scratchpads;
    struct rx_machine machine;
};

/* One algorithm's work. Those that have any get equal time, so a slow one cannot hold up a quick
 * one. */
struct backlog {
    struct queue waiting;
    size_t running;  /* items that workers hold */
    size_t seedless; /* items that wait for their seed */
    double seconds_had;
    struct interleave tuner; /* only CryptoNight has more than one way */
};

struct cpu_engine {
    struct engine engine;
    struct engine_callbacks callbacks;
    struct host host;
    struct seeds *seeds;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake, wake_lane, way_is_clear;
    struct queue urgent;
    atomic_bool giving_way; /* workers stand still */
    _Atomic u64 times_given_way;
    struct backlog backlogs[ALGO_COUNT];
    double seconds_had; /* by the backlog that was served last */
    unsigned busy;      /* workers */
    bool closing;
    unsigned worker_count, started;
    struct worker workers[]; /* and after them the one for urgent items */
};

/* Pages are touched only as wider interleaving needs them. */
static void *allocate_scratchpads(void)
{
    size_t largest = 0;
    for (size_t i = 0; i < ALGO_COUNT; i++)
        if (algos[i].cryptonight.memory > largest)
            largest = algos[i].cryptonight.memory;
    void *memory = aligned_alloc(HUGE_PAGE, largest * CN_MAX_WAYS);
    if (memory)
        madvise(memory, largest * CN_MAX_WAYS, MADV_HUGEPAGE);
    return memory;
}

/* How many items a worker would best take at once, and how long they would take. */
static struct engine_load worker_turn(const struct cpu_engine *cpu, const struct algo *algo)
{
    const struct interleave *tuner = &cpu->backlogs[algo_index(algo)].tuner;
    unsigned ways = interleave_best(tuner);
    double each = tuner->seconds_each[ways];
    if (each == 0) /* nothing measured yet: a typical core's pace */
        each = algo->family == FAMILY_HEADER    ? 10e-6
               : algo->family == FAMILY_RANDOMX ? RANDOMX_LIGHT_SECONDS
                                                : algo->cryptonight.iterations * 25e-9;
    size_t count = algo->family == FAMILY_HEADER    ? (size_t)ceil(HEADER_TURN_SECONDS / each)
                   : algo->family == FAMILY_RANDOMX ? (size_t)ceil(RANDOMX_TURN_SECONDS / each)
                                                    : ways;
    return (struct engine_load){.width = count, .seconds = each * (double)count};
}

static struct backlog *next_backlog(struct cpu_engine *cpu)
{
    struct backlog *next = NULL;
    for (struct backlog *backlog = cpu->backlogs; backlog < cpu->backlogs + ALGO_COUNT; backlog++)
        if (backlog->waiting.first && (!next || backlog->seconds_had < next->seconds_had))
            next = backlog;
    return next;
}

/* Leaves the idle workers their part of the queue: apart, hashes finish sooner than interleaved. */
static struct queue take_items(struct cpu_engine *cpu, struct backlog *backlog)
{
    const struct hash_item *first = item_of(backlog->waiting.first);
    struct engine_load turn = worker_turn(cpu, first->algo);
    size_t idle = cpu->worker_count - cpu->busy,
           fair_part = (backlog->waiting.count + idle - 1) / idle, wanted = turn.width;
    bool seeded = algo_needs_seed(first->algo);
    if (first->algo->family == FAMILY_CRYPTONIGHT)
        wanted = interleave_choose(&backlog->tuner, fair_part, cpu->worker_count);
    else if (seeded)
        wanted = !first->tables->dataset ? 1 : fair_part < wanted ? fair_part : wanted;
    struct queue items = {0};
    while (items.count < wanted && backlog->waiting.first &&
           (!seeded || item_of(backlog->waiting.first)->tables == first->tables))
        queue_push(&items, queue_pop(&backlog->waiting));
    cpu->seconds_had = backlog->seconds_had;
    backlog->seconds_had += turn.seconds * (double)items.count / (double)turn.width;
    return items;
}

static void give_way(void *argument)
{
    struct cpu_engine *cpu = argument;
    if (!cpu->giving_way)
        return;
    pthread_mutex_lock(&cpu->lock);
    while (cpu->giving_way)
        pthread_cond_wait(&cpu->way_is_clear, &cpu->lock);
    pthread_mutex_unlock(&cpu->lock);
}

/* False if memory is short. */
static bool hash(struct cpu_engine *cpu, struct worker *worker, const struct queue *items)
{
    enum family family = item_of(items->first)->algo->family;
    bool hashed = true;
    if (family == FAMILY_HEADER) {
        cpu->host.header(items);
    } else if (family == FAMILY_CRYPTONIGHT) {
        cpu->host.cryptonight(
            items, worker->scratchpads,
            (struct breather){item_of(items->first)->urgent ? NULL : give_way, cpu});
    } else {
        hashed = rx_machine_hash(&worker->machine, items);
        seeds_release(cpu->seeds, items);
    }
    return hashed;
}

static void record_time(struct cpu_engine *cpu, const struct queue *items, double seconds)
{
    const struct algo *algo = item_of(items->first)->algo;
    pthread_mutex_lock(&cpu->lock);
    struct interleave *tuner = &cpu->backlogs[algo_index(algo)].tuner;
    if (algo->family == FAMILY_CRYPTONIGHT) {
        interleave_record(tuner, (unsigned)items->count, seconds);
    } else { /* one preemption can be a thousand times the true cost, so rise slowly */
        double most = tuner->samples ? 2 * tuner->seconds_each[1] : INFINITY;
        interleave_record(tuner, 1, fmin(seconds / (double)items->count, most));
    }
    pthread_mutex_unlock(&cpu->lock);
}

static void hand_back(struct cpu_engine *cpu, struct queue *items, bool hashed)
{
    if (hashed)
        cpu->callbacks.hashed(cpu->callbacks.context, &cpu->engine, items);
    else
        cpu->callbacks.failed(cpu->callbacks.context, &cpu->engine, items, "memory is short");
}

void cpu_engine_hash_here(struct engine *engine, const struct queue *items)
{
    struct cpu_engine *cpu = CONTAINER_OF(engine, struct cpu_engine, engine);
    double start = monotonic_seconds();
    cpu->host.header(items);
    record_time(cpu, items, monotonic_seconds() - start);
}

double cpu_engine_cost_here(struct engine *engine, const struct algo *algo)
{
    if (algo->family != FAMILY_HEADER)
        return INFINITY;
    struct cpu_engine *cpu = CONTAINER_OF(engine, struct cpu_engine, engine);
    pthread_mutex_lock(&cpu->lock);
    struct engine_load turn = worker_turn(cpu, algo);
    pthread_mutex_unlock(&cpu->lock);
    return turn.seconds / (double)turn.width;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct cpu_engine *cpu = worker->cpu;
    pthread_mutex_lock(&cpu->lock);
    while (!cpu->closing) {
        struct backlog *backlog = cpu->giving_way ? NULL : next_backlog(cpu);
        if (!backlog) {
            pthread_cond_wait(&cpu->wake, &cpu->lock);
            continue;
        }
        struct queue items = take_items(cpu, backlog);
        size_t count = items.count;
        u64 times_given_way = cpu->times_given_way;
        cpu->busy++;
        backlog->running += count;
        if (next_backlog(cpu))
            pthread_cond_signal(&cpu->wake);
        pthread_mutex_unlock(&cpu->lock);

        double start = monotonic_seconds();
        bool hashed = hash(cpu, worker, &items);
        if (hashed && times_given_way == cpu->times_given_way) /* else it was no usual turn */
            record_time(cpu, &items, monotonic_seconds() - start);
        hand_back(cpu, &items, hashed);

        pthread_mutex_lock(&cpu->lock);
        cpu->busy--;
        backlog->running -= count;
    }
    pthread_mutex_unlock(&cpu->lock);
    return NULL;
}

/* Beside busy workers a hash takes two or three times as long, as they share its core and crowd it
 * out of the caches. The lane's times go to no tuner. */
static void *work_urgently(void *argument)
{
    struct worker *worker = argument;
    struct cpu_engine *cpu = worker->cpu;
    id_t thread = (id_t)gettid();
    setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) - LANE_PRIORITY);
    double saved = GIVE_WAY_SECONDS_SAVED, last_start = monotonic_seconds();
    pthread_mutex_lock(&cpu->lock);
    while (!cpu->closing) {
        if (!cpu->urgent.first) {
            pthread_cond_wait(&cpu->wake_lane, &cpu->lock);
            continue;
        }
        struct queue alone = {0};
        queue_push(&alone, queue_pop(&cpu->urgent));
        double start = monotonic_seconds();
        saved = fmin(saved + GIVE_WAY_PART * (start - last_start), GIVE_WAY_SECONDS_SAVED);
        last_start = start;
        const struct hash_item *item = item_of(alone.first);
        cpu->giving_way = saved > 0 && !item->is_suspect && item->algo->family != FAMILY_HEADER;
        cpu->times_given_way += cpu->giving_way;
        pthread_mutex_unlock(&cpu->lock);

        hand_back(cpu, &alone, hash(cpu, worker, &alone));

        pthread_mutex_lock(&cpu->lock);
        if (cpu->giving_way) {
            saved -= monotonic_seconds() - start;
            pthread_cond_signal(&cpu->wake);
            pthread_cond_broadcast(&cpu->way_is_clear);
        }
        cpu->giving_way = false;
    }
    pthread_mutex_unlock(&cpu->lock);
    return NULL;
}

static struct backlog *backlog_of(struct cpu_engine *cpu, struct link *link)
{
    return &cpu->backlogs[algo_index(item_of(link)->algo)];
}

/* With the lock held. */
static void enqueue(struct cpu_engine *cpu, struct queue *items)
{
    if (item_of(items->first)->urgent) {
        queue_append(&cpu->urgent, items);
        pthread_cond_signal(&cpu->wake_lane);
        return;
    }
    struct backlog *backlog = backlog_of(cpu, items->first);
    backlog->seconds_had = fmax(backlog->seconds_had, cpu->seconds_had); /* idling earns nothing */
    queue_append(&backlog->waiting, items);
    pthread_cond_signal(&cpu->wake);
}

static void on_seeds_ready(void *context, struct queue *items)
{
    struct cpu_engine *cpu = context;
    pthread_mutex_lock(&cpu->lock);
    for (struct link *link; (link = queue_pop(items));) {
        struct queue alone = {0};
        queue_push(&alone, link);
        backlog_of(cpu, link)->seedless--;
        enqueue(cpu, &alone);
    }
    pthread_mutex_unlock(&cpu->lock);
}

static void on_seeds_refused(void *context, struct queue *items)
{
    struct cpu_engine *cpu = context;
    struct link *link;
    pthread_mutex_lock(&cpu->lock);
    QUEUE_FOREACH (link, items)
        backlog_of(cpu, link)->seedless--;
    pthread_mutex_unlock(&cpu->lock);
    hand_back(cpu, items, false);
}

static void take_in(struct engine *engine, struct queue *items, bool urgent)
{
    struct cpu_engine *cpu = CONTAINER_OF(engine, struct cpu_engine, engine);
    bool seeded = algo_needs_seed(item_of(items->first)->algo);
    /* Only the seeds' keeper splits a queue, so the first of other items speaks for them all. */
    for (struct link *link = items->first; link; link = seeded ? link->next : NULL)
        item_of(link)->urgent = urgent;
    pthread_mutex_lock(&cpu->lock);
    if (seeded)
        backlog_of(cpu, items->first)->seedless += items->count;
    else
        enqueue(cpu, items);
    pthread_mutex_unlock(&cpu->lock);
    if (seeded)
        seeds_admit(cpu->seeds, items);
}

static void submit(struct engine *engine, struct queue *items)
{
    take_in(engine, items, false);
}

void cpu_engine_submit_urgent(struct engine *engine, struct hash_item *item)
{
    struct queue alone = {0};
    queue_push(&alone, &item->link);
    take_in(engine, &alone, true);
}

void cpu_engine_set_randomx(struct engine *engine, struct randomx_policy policy)
{
    seeds_set_policy(CONTAINER_OF(engine, struct cpu_engine, engine)->seeds, policy);
}

bool cpu_engine_keep_seeds(struct engine *engine, size_t owner, const u8 *current, const u8 *next)
{
    return seeds_keep(CONTAINER_OF(engine, struct cpu_engine, engine)->seeds, owner, current, next);
}

enum seed_mode cpu_engine_seed_mode(struct engine *engine, const u8 *seed)
{
    return seeds_mode(CONTAINER_OF(engine, struct cpu_engine, engine)->seeds, seed);
}

static struct engine_load load(struct engine *engine, const struct algo *algo)
{
    struct cpu_engine *cpu = CONTAINER_OF(engine, struct cpu_engine, engine);
    pthread_mutex_lock(&cpu->lock);
    struct engine_load load = worker_turn(cpu, algo);
    load.width *= cpu->worker_count;
    const struct backlog *own = &cpu->backlogs[algo_index(algo)];
    load.pending = own->seedless + own->waiting.count + own->running;
    unsigned sharing = 1;
    for (const struct backlog *other = cpu->backlogs; other < cpu->backlogs + ALGO_COUNT; other++)
        sharing += other != own && other->waiting.first;
    load.seconds *= sharing;
    pthread_mutex_unlock(&cpu->lock);
    return load;
}

/* Takes a first measure of the cheap algorithms, so that the first batch is routed well. */
static bool prepare(struct engine *engine, const struct algo *algo, struct failure *failure)
{
    (void)failure;
    if (algo->family == FAMILY_HEADER) {
        struct probe probe;
        struct queue alone = {0};
        probe_make(&probe, algo, PROBES - 1);
        queue_push(&alone, &probe.item.link);
        cpu_engine_hash_here(engine, &alone);
    }
    return true;
}

static void close_engine(struct engine *engine)
{
    struct cpu_engine *cpu = CONTAINER_OF(engine, struct cpu_engine, engine);
    pthread_mutex_lock(&cpu->lock);
    cpu->closing = true;
    pthread_cond_broadcast(&cpu->wake);
    pthread_cond_signal(&cpu->wake_lane);
    pthread_mutex_unlock(&cpu->lock);
    for (unsigned i = 0; i < cpu->started; i++) {
        pthread_join(cpu->workers[i].thread, NULL);
        free(cpu->workers[i].scratchpads);
        rx_machine_free(&cpu->workers[i].machine);
    }
    seeds_close(cpu->seeds);
    free(cpu);
}

struct engine *cpu_engine_open(unsigned threads, struct engine_callbacks callbacks,
                               struct failure *failure)
{
    struct cpu_engine *cpu = malloc(sizeof *cpu + (threads + 1) * sizeof(struct worker));
    if (!cpu) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    *cpu = (struct cpu_engine){
        .engine = {.prepare = prepare, .submit = submit, .load = load, .close = close_engine},
        .callbacks = callbacks,
        .host = host_best(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
        .wake_lane = PTHREAD_COND_INITIALIZER,
        .way_is_clear = PTHREAD_COND_INITIALIZER,
        .worker_count = threads,
    };
    snprintf(cpu->engine.name, sizeof cpu->engine.name, "CPU (%u thread%s, %s)", threads,
             threads == 1 ? "" : "s", cpu->host.features);
    cpu->seeds = seeds_open(
        threads, (struct seeds_callbacks){on_seeds_ready, on_seeds_refused, cpu}, failure);
    if (!cpu->seeds) {
        free(cpu);
        return NULL;
    }
    for (; cpu->started <= threads; cpu->started++) {
        struct worker *worker = &cpu->workers[cpu->started];
        *worker = (struct worker){.cpu = cpu, .scratchpads = allocate_scratchpads()};
        void *(*run)(void *) = cpu->started < threads ? work : work_urgently;
        int error =
            worker->scratchpads ? pthread_create(&worker->thread, NULL, run, worker) : ENOMEM;
        if (error) {
            failure_set(failure, "cannot start a hashing thread: %s", strerror(error));
            free(worker->scratchpads);
            close_engine(&cpu->engine);
            return NULL;
        }
    }
    return &cpu->engine;
}
