#include "server/verify/hasher.h"

#include "hashcore/cpu_engine.h"
#include "hashcore/hex.h"
#include "proto/memory.h"
#include "server/base/files.h"
#include "server/base/log.h"
#include "server/base/process.h"
#include "server/verify/spare_memory.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum { CPU = 0 };

/* The longest that hashing may hold up the caller's thread. */
#define HERE_SECONDS 0.001
/* A device that answers this soon gets a batch even if several cores could beat it, as they have
 * sockets to serve. */
#define PROMPT_SECONDS 0.005
#define URGENT_RETRY_SECONDS 0.01

struct hasher {
    struct hasher_options options;
    struct engine *engines[MAX_ENGINES];
    atomic_bool taken_out[MAX_ENGINES];
    atomic_size_t engine_count;
    bool devices_open;
    size_t devices_listed;
    bool prepared[ALGO_COUNT];
};

/* The engines that take new work of one algorithm, devices first. */
struct choices {
    size_t count, devices;
    struct engine *engines[MAX_ENGINES];
    struct engine_load loads[MAX_ENGINES];
};

bool backend_parse(enum backend *backend, const char *name)
{
    static const char *const names[] = {"auto", "cpu", "opencl"};
    for (*backend = 0; *backend < COUNT_OF(names); ++*backend)
        if (strcmp(name, names[*backend]) == 0)
            return true;
    return false;
}

static void offer(struct choices *choices, struct engine *engine, const struct algo *algo)
{
    choices->engines[choices->count] = engine;
    choices->loads[choices->count] = engine->load(engine, algo);
    choices->count += choices->loads[choices->count].width > 0;
}

static bool is_for_devices(const struct algo *algo)
{
    return algo->family != FAMILY_RANDOMX;
}

/* Under `opencl` the CPU takes new work only when no device is left. */
static void list_choices(struct hasher *hasher, const struct algo *algo, struct choices *choices)
{
    choices->count = 0;
    for (size_t i = CPU + 1; i < hasher->engine_count && is_for_devices(algo); i++)
        if (!hasher->taken_out[i])
            offer(choices, hasher->engines[i], algo);
    choices->devices = choices->count;
    if (!choices->count || hasher->options.backend != BACKEND_OPENCL)
        offer(choices, hasher->engines[CPU], algo);
}

/* When `more` items would be done. The last term spreads a burst over devices that are alike. */
static double finishing_time(struct engine_load load, size_t more)
{
    double fullness = (double)(load.pending + more) / (double)load.width;
    return load.seconds * (fmax(fullness, 1) + fullness / 8);
}

static size_t soonest(const struct engine_load *loads, size_t count, size_t more)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if (finishing_time(loads[i], more) < finishing_time(loads[best], more))
            best = i;
    return best;
}

static void deal_out(struct choices *choices, struct queue *tasks)
{
    struct queue parts[MAX_ENGINES] = {0};
    if (choices->count == 1)
        parts[0] = queue_take(tasks);
    for (struct link *link; (link = queue_pop(tasks));) {
        size_t best = soonest(choices->loads, choices->count, 1);
        choices->loads[best].pending++;
        queue_push(&parts[best], link);
    }
    for (size_t i = 0; i < choices->count; i++)
        if (parts[i].first)
            choices->engines[i]->submit(choices->engines[i], &parts[i]);
}

void hasher_submit(struct hasher *hasher, struct queue *tasks, struct queue *done)
{
    if (!tasks->first)
        return;
    const struct algo *algo = item_of(tasks->first)->algo;
    struct choices choices = {0};
    list_choices(hasher, algo, &choices);
    double here = INFINITY;
    if (done && choices.count > choices.devices)
        here = (double)tasks->count * cpu_engine_cost_here(hasher->engines[CPU], algo);
    size_t device = soonest(choices.loads, choices.devices, tasks->count);
    if (choices.devices &&
        finishing_time(choices.loads[device], tasks->count) < fmin(here, PROMPT_SECONDS)) {
        choices.engines[device]->submit(choices.engines[device], tasks);
    } else if (done && here <= HERE_SECONDS) {
        cpu_engine_hash_here(hasher->engines[CPU], tasks);
        queue_append(done, tasks);
    } else {
        deal_out(&choices, tasks);
    }
}

static void doubt(struct hash_task *task)
{
    task->doubted = task->engine;
    memcpy(task->doubted_hash, task->item.hash, HASH_BYTES);
    task->doubted_meets_target = task->item.meets_target;
}

bool hasher_confirm(struct hasher *hasher, struct hash_task *task)
{
    if (task->engine == CPU)
        return false;
    doubt(task);
    hasher_submit_urgent(hasher, task);
    return true;
}

void hasher_submit_urgent(struct hasher *hasher, struct hash_task *task)
{
    task->unchecked = false;
    cpu_engine_submit_urgent(hasher->engines[CPU], &task->item);
}

void hasher_keep_seeds(struct hasher *hasher, size_t owner, const uint8_t *current,
                       const uint8_t *next)
{
    if (!cpu_engine_keep_seeds(hasher->engines[CPU], owner, current, next))
        must_have(NULL);
}

enum seed_mode hasher_seed_mode(struct hasher *hasher, const uint8_t *seed)
{
    return cpu_engine_seed_mode(hasher->engines[CPU], seed);
}

static double room_within(struct engine_load load, double seconds)
{
    return (double)load.width * fmax(seconds / load.seconds, 2) - (double)load.pending;
}

int64_t hasher_room(struct hasher *hasher, const struct algo *algo, double seconds)
{
    struct choices choices;
    list_choices(hasher, algo, &choices);
    double room = 0;
    for (size_t i = 0; i < choices.count; i++)
        room += room_within(choices.loads[i], seconds);
    return (int64_t)room;
}

static double rate_of(struct engine_load load)
{
    return (double)load.width / load.seconds;
}

double hasher_cpu_rate(struct hasher *hasher, const struct algo *algo)
{
    return rate_of(hasher->engines[CPU]->load(hasher->engines[CPU], algo));
}

double hasher_rate(struct hasher *hasher, const struct algo *algo)
{
    struct choices choices;
    list_choices(hasher, algo, &choices);
    double rate = 0;
    for (size_t i = 0; i < choices.count; i++)
        rate += rate_of(choices.loads[i]);
    return rate;
}

static uint8_t index_of(struct hasher *hasher, const struct engine *engine)
{
    uint8_t index = 0;
    while (hasher->engines[index] != engine)
        index++;
    return index;
}

static void take_out(struct hasher *hasher, uint8_t engine, const char *reason)
{
    if (!atomic_exchange(&hasher->taken_out[engine], true))
        log_line(LOG_ERROR, "%s is taken out until the next start, and its work redone: %s",
                 hasher->engines[engine]->name, reason);
}

static bool result_is(const struct hash_item *item, const uint8_t *hash, bool meets_target)
{
    return memcmp(item->hash, hash, HASH_BYTES) == 0 && item->meets_target == meets_target;
}

/* Without a claim, a device's result rests on the known answer that ran beside it. */
static bool stands(struct hasher *hasher, const struct hash_task *task)
{
    const struct hash_item *item = &task->item;
    if (task->engine == CPU)
        return true;
    if (!item->claim)
        return !hasher->taken_out[task->engine] && (item->meets_target || !task->confirm_miss);
    return result_is(item, item->claim, hash_meets_target(item->claim, item->target));
}

static void deliver(struct queue *tasks)
{
    while (tasks->first) {
        struct hash_client *client = task_of(tasks->first)->client;
        struct queue own = {0};
        while (tasks->first && task_of(tasks->first)->client == client)
            queue_push(&own, queue_pop(tasks));
        client->deliver(client, &own);
    }
}

/* The items from the front of `tasks` that are of one algorithm. */
static struct queue take_run(struct queue *tasks)
{
    struct queue run = {0};
    while (tasks->first && (!run.first || item_of(tasks->first)->algo == item_of(run.first)->algo))
        queue_push(&run, queue_pop(tasks));
    return run;
}

/* Shares were let in at a device's pace, which those who take over may not have. */
static void shed_excess(const struct hasher *hasher, struct queue *tasks, double room)
{
    struct queue kept = {0}, shed = {0};
    for (struct link *link; (link = queue_pop(tasks));) {
        task_of(link)->unchecked =
            hasher->options.max_wait_seconds > 0 && (double)kept.count >= room;
        queue_push(task_of(link)->unchecked ? &shed : &kept, link);
    }
    *tasks = kept;
    deliver(&shed);
}

static void confirm(struct hasher *hasher, struct queue *tasks)
{
    struct engine *cpu = hasher->engines[CPU];
    for (struct queue run; (run = take_run(tasks)).first;) {
        shed_excess(hasher, &run,
                    room_within(cpu->load(cpu, item_of(run.first)->algo),
                                hasher->options.max_wait_seconds));
        if (run.first)
            cpu->submit(cpu, &run);
    }
}

static void on_hashed(void *context, struct engine *engine, struct queue *tasks)
{
    struct hasher *hasher = context;
    uint8_t index = index_of(hasher, engine);
    struct queue settled = {0}, doubtful = {0};
    for (struct link *link; (link = queue_pop(tasks));) {
        struct hash_task *task = task_of(link);
        task->engine = index;
        if (task->doubted &&
            !result_is(&task->item, task->doubted_hash, task->doubted_meets_target))
            take_out(hasher, task->doubted, "the CPU disagrees with one of its results");
        task->doubted = 0;
        if (!stands(hasher, task))
            doubt(task);
        queue_push(task->doubted ? &doubtful : &settled, link);
    }
    confirm(hasher, &doubtful);
    deliver(&settled);
}

/* There is no other engine to turn to, so only urgent tasks wait for memory to come free. */
static void on_cpu_short_of_memory(struct hasher *hasher, struct queue *tasks)
{
    struct queue unchecked = {0}, urgent = {0};
    for (struct link *link; (link = queue_pop(tasks));) {
        task_of(link)->unchecked = !item_of(link)->urgent;
        queue_push(item_of(link)->urgent ? &urgent : &unchecked, link);
    }
    deliver(&unchecked);
    struct timespec pause = timespec_of(URGENT_RETRY_SECONDS);
    if (urgent.first)
        nanosleep(&pause, NULL);
    for (struct link *link; (link = queue_pop(&urgent));)
        hasher_submit_urgent(hasher, task_of(link));
}

static void on_failed(void *context, struct engine *engine, struct queue *tasks, const char *reason)
{
    struct hasher *hasher = context;
    if (engine == hasher->engines[CPU]) {
        on_cpu_short_of_memory(hasher, tasks);
        return;
    }
    take_out(hasher, index_of(hasher, engine), reason);
    for (struct queue run; (run = take_run(tasks)).first;) {
        shed_excess(hasher, &run,
                    (double)hasher_room(hasher, item_of(run.first)->algo,
                                        hasher->options.max_wait_seconds));
        hasher_submit(hasher, &run, NULL);
    }
}

struct engine_callbacks hasher_callbacks(struct hasher *hasher)
{
    return (struct engine_callbacks){on_hashed, on_failed, hasher};
}

void hasher_add_engine(struct hasher *hasher, struct engine *engine)
{
    hasher->engines[hasher->engine_count] = engine;
    hasher->engine_count++;
}

static u64 spare_memory(void)
{
    return spare_memory_under("");
}

static void log_seed_event(enum seed_event event, const u8 seed[HASH_BYTES])
{
    static const struct {
        enum log_level level;
        const char *text;
    } lines[] = {
        [SEED_CACHE_READY] = {LOG_INFO, "ready in light mode"},
        [SEED_CACHE_REFUSED] = {LOG_ERROR, "no memory for its 256 MiB cache, so it cannot be used"},
        [SEED_CACHE_FREED] = {LOG_INFO, "cache freed"},
        [SEED_DATASET_READY] = {LOG_INFO, "ready in full mode"},
        [SEED_DATASET_REFUSED] = {LOG_WARNING, "stays in the slower light mode until 3.1 GiB of "
                                               "memory is free for its dataset"},
        [SEED_DATASET_FREED] = {LOG_INFO, "dataset freed"},
    };
    char hex[2 * HASH_BYTES + 1];
    log_line(lines[event].level, "RandomX seed %.16s: %s", hex_encode(hex, seed, HASH_BYTES),
             lines[event].text);
}

struct hasher *hasher_open(const struct hasher_options *options, struct failure *failure)
{
    struct hasher *hasher = NEW(struct hasher);
    hasher->options = *options;
    unsigned threads = options->cpu_threads ? options->cpu_threads : usable_cores();
    struct engine *cpu = cpu_engine_open(threads, hasher_callbacks(hasher), failure);
    if (!cpu) {
        free(hasher);
        return NULL;
    }
    cpu_engine_set_randomx(
        cpu, (struct randomx_policy){!options->light_randomx, spare_memory, log_seed_event});
    hasher_add_engine(hasher, cpu);
    return hasher;
}

static bool is_wanted(const struct hasher_options *options, const struct device *devices, size_t i)
{
    if (options->devices)
        return options->devices >> i & 1;
    return devices[i].is_gpu || (options->backend == BACKEND_OPENCL && i == 0);
}

static void open_device(struct hasher *hasher, const struct device *device)
{
    struct gpu_options options = hasher->options.gpu;
    struct failure failure;
    if (options.cache_directory && !make_directories(options.cache_directory, &failure)) {
        log_line(LOG_WARNING, "kernels will not be cached: %s", failure.text);
        options.cache_directory = NULL;
    }
    struct engine *engine = gpu_engine_open(device, &options, hasher_callbacks(hasher), &failure);
    if (engine)
        hasher_add_engine(hasher, engine);
    else
        log_line(LOG_ERROR, "not using %s: %s", device->name, failure.text);
}

static void open_devices(struct hasher *hasher)
{
    const struct hasher_options *options = &hasher->options;
    struct device devices[MAX_DEVICES];
    hasher->devices_open = true;
    hasher->devices_listed = devices_list(devices);
    for (size_t i = 0; i < hasher->devices_listed; i++)
        if (is_wanted(options, devices, i))
            open_device(hasher, &devices[i]);
    if ((uint64_t)options->devices >> hasher->devices_listed)
        log_line(LOG_WARNING, "the config lists a device that `assay devices` does not");
}

static bool prepare_engine(struct engine *engine, const struct algo *algo, const char *why)
{
    struct failure failure;
    bool ready = engine->prepare(engine, algo, &failure);
    if (ready)
        log_line(LOG_INFO, "%shashing %s on %s", why, algo->name, engine->name);
    else
        log_line(LOG_ERROR, "not using %s for %s: %s", engine->name, algo->name, failure.text);
    return ready;
}

bool hasher_prepare(struct hasher *hasher, const struct algo *algo, struct failure *failure)
{
    enum backend backend = hasher->options.backend;
    if (algo && hasher->prepared[algo_index(algo)])
        return true;
    if (algo && !is_for_devices(algo)) {
        hasher->prepared[algo_index(algo)] = true;
        return prepare_engine(hasher->engines[CPU], algo,
                              backend == BACKEND_OPENCL ? "no device runs RandomX; " : "");
    }
    if (!hasher->devices_open && backend != BACKEND_CPU)
        open_devices(hasher);
    size_t ready = 0;
    for (size_t i = CPU + 1; i < hasher->engine_count; i++)
        ready += !algo || prepare_engine(hasher->engines[i], algo, "");
    if (backend == BACKEND_OPENCL && !ready)
        return FAIL(failure, "backend opencl needs a device, and %s",
                    hasher->devices_listed ? "none works" : "there is no OpenCL platform");
    if (!algo)
        return true;
    hasher->prepared[algo_index(algo)] = true;
    const char *why = backend == BACKEND_CPU || ready ? ""
                      : hasher->devices_listed        ? "no usable GPU; "
                                                      : "no OpenCL platform; ";
    return backend == BACKEND_OPENCL || prepare_engine(hasher->engines[CPU], algo, why);
}

void hasher_close(struct hasher *hasher)
{
    for (size_t i = hasher->engine_count; i-- > 0;)
        hasher->engines[i]->close(hasher->engines[i]);
    free(hasher);
}

const char *hasher_engine_name(struct hasher *hasher, size_t engine)
{
    return engine < hasher->engine_count ? hasher->engines[engine]->name : NULL;
}

struct engine_report hasher_engine_report(struct hasher *hasher, size_t index)
{
    struct engine *engine = hasher->engines[index];
    struct engine_report report = {.taken_out = hasher->taken_out[index]};
    for (size_t i = 0; i < ALGO_COUNT; i++)
        report.pending += engine->load(engine, &algos[i]).pending;
    return report;
}
