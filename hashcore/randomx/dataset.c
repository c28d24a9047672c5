#include "hashcore/randomx/dataset.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    ITEMS_AT_ONCE = 2048, /* a millisecond or two */
    GENTLE_NICENESS = 19,
    SMALLEST_PAGE = 4096,
    THREADS_MAX = 64,
};

struct fill {
    randomx_dataset *dataset;
    randomx_cache *cache;
    const _Atomic enum fill_pace *pace;
    enum fill_pace threads_pace;
    _Atomic unsigned long next_item;
};

static void fill_until_pace_changes(struct fill *fill)
{
    unsigned long total = randomx_dataset_item_count(), first;
    while (*fill->pace == fill->threads_pace &&
           (first = (fill->next_item += ITEMS_AT_ONCE) - ITEMS_AT_ONCE) < total)
        randomx_init_dataset(fill->dataset, fill->cache, first,
                             total - first < ITEMS_AT_ONCE ? total - first : ITEMS_AT_ONCE);
}

static void *run(void *argument)
{
    struct fill *fill = argument;
    if (fill->threads_pace == FILL_GENTLY)
        setpriority(PRIO_PROCESS, (id_t)gettid(), GENTLE_NICENESS);
    fill_until_pace_changes(fill);
    return NULL;
}

/* A page fault holds a lock that the whole process needs, so no thread of low priority may take
 * one. This also shows the memory as used before any more is asked for. */
static void touch_pages(randomx_dataset *dataset, const _Atomic enum fill_pace *pace)
{
    volatile u8 *bytes = randomx_get_dataset_memory(dataset);
    size_t size = randomx_dataset_item_count() * RANDOMX_DATASET_ITEM_SIZE;
    for (size_t at = 0; at < size && *pace != FILL_ABANDONED; at += SMALLEST_PAGE)
        bytes[at] = 0;
}

/* A thread may not raise its priority again, so each change of pace takes new threads. */
bool rx_dataset_fill(randomx_dataset *dataset, randomx_cache *cache, unsigned threads,
                     const _Atomic enum fill_pace *pace)
{
    struct fill fill = {.dataset = dataset, .cache = cache, .pace = pace};
    touch_pages(dataset, pace);
    while (fill.next_item < randomx_dataset_item_count()) {
        fill.threads_pace = *pace;
        if (fill.threads_pace == FILL_ABANDONED)
            return false;
        pthread_t fillers[THREADS_MAX];
        unsigned count = 0;
        while (count < threads && count < THREADS_MAX &&
               pthread_create(&fillers[count], NULL, run, &fill) == 0)
            count++;
        if (!count)
            fill_until_pace_changes(&fill);
        while (count)
            pthread_join(fillers[--count], NULL);
    }
    return true;
}
