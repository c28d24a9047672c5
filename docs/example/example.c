/* example ALGO HEX: hashes the bytes on the CPU, and on an OpenCL device if there is one. */
#include <cl/gpu_engine.h>
#include <hashcore/cpu_engine.h>
#include <hashcore/hex.h>

#include <semaphore.h>
#include <stdio.h>
#include <string.h>

struct outcome {
    sem_t known;
    bool hashed;
    struct failure failure;
};

static void on_hashed(void *context, struct engine *engine, struct queue *items)
{
    (void)engine, (void)items;
    struct outcome *outcome = context;
    outcome->hashed = true;
    sem_post(&outcome->known);
}

static void on_failed(void *context, struct engine *engine, struct queue *items, const char *reason)
{
    (void)engine, (void)items;
    struct outcome *outcome = context;
    outcome->hashed = FAIL(&outcome->failure, "%s", reason);
    sem_post(&outcome->known);
}

/* Closes the engine, which is NULL if it did not open. */
static bool print_hash(struct engine *engine, struct hash_item item, struct outcome *outcome)
{
    if (!engine)
        return false;
    outcome->hashed = false;
    if (engine->prepare(engine, item.algo, &outcome->failure)) {
        struct queue items = {0};
        queue_push(&items, &item.link);
        engine->submit(engine, &items);
        sem_wait(&outcome->known);
    }
    char text[2 * HASH_BYTES + 1];
    if (outcome->hashed)
        printf("%s %s\n", hex_encode(text, item.hash, HASH_BYTES), engine->name);
    engine->close(engine);
    return outcome->hashed;
}

int main(int argc, char **argv)
{
    const struct algo *algo = argc == 3 ? algo_find(argv[1]) : NULL;
    size_t digits = algo ? strlen(argv[2]) : 0, length = digits / 2;
    u8 input[ALGO_MAX_INPUT];
    if (!algo || algo_needs_seed(algo) || algo_needs_height(algo) ||
        length < algo_min_input(algo) || length > algo_max_input(algo) ||
        !hex_decode(input, length, argv[2], digits)) {
        fputs("usage: example ALGO HEX, for an algorithm that needs no seed or height\n", stderr);
        return 2;
    }
    struct hash_item item = {.algo = algo, .input = input, .length = (u32)length};

    struct outcome outcome;
    sem_init(&outcome.known, 0, 0);
    struct engine_callbacks callbacks = {on_hashed, on_failed, &outcome};
    bool done = print_hash(cpu_engine_open(1, callbacks, &outcome.failure), item, &outcome);

    struct device devices[MAX_DEVICES];
    struct gpu_options options = {0};
    if (done && devices_list(devices))
        done = print_hash(gpu_engine_open(&devices[0], &options, callbacks, &outcome.failure), item,
                          &outcome);
    if (!done)
        fprintf(stderr, "example: %s\n", outcome.failure.text);
    return !done;
}
