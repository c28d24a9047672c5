#include "tests/unit/engines.h"

#include "cl/gpu_engine.h"
#include "hashcore/cpu_engine.h"

#include <semaphore.h>

static sem_t returned;

static void on_hashed(void *context, struct engine *engine, struct queue *items)
{
    (void)context, (void)engine;
    while (queue_pop(items))
        sem_post(&returned);
}

static void on_failed(void *context, struct engine *engine, struct queue *items, const char *reason)
{
    print_error("%s failed: %s\n", engine->name, reason);
    on_hashed(context, engine, items);
}

void run_items(struct engine *engine, struct queue *items)
{
    size_t count = items->count;
    engine->submit(engine, items);
    while (count--)
        sem_wait(&returned);
}

void prepare_or_fail(struct engine *engine, const struct algo *algo)
{
    struct failure failure;
    if (!engine->prepare(engine, algo, &failure))
        fail_msg("%s", failure.text);
}

void for_every_engine(u64 gpu_memory, void (*exercise)(struct engine *engine))
{
    struct device devices[MAX_DEVICES];
    size_t count = devices_list(devices);
    assert_true(count > 0);
    sem_init(&returned, 0, 0);
    struct engine_callbacks callbacks = {on_hashed, on_failed, NULL};
    for (size_t i = 0; i <= count; i++) {
        struct failure failure;
        struct engine *engine =
            i == count ? cpu_engine_open(2, callbacks, &failure)
                       : gpu_engine_open(&devices[i], &(struct gpu_options){.memory = gpu_memory},
                                         callbacks, &failure);
        if (!engine) {
            fail_msg("%s", failure.text);
            return;
        }
        print_message("on %s\n", engine->name);
        exercise(engine);
        engine->close(engine);
    }
}
