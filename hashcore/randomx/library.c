#include "hashcore/randomx/library.h"

#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define SCRATCHPAD_BYTES ((size_t)2 << 20)

static bool can_map(size_t size, int flags, int later_protection)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    bool allowed = mprotect(memory, size, later_protection) == 0;
    munmap(memory, size);
    return allowed;
}

/* The library would end the process where compiled code may not run, as under systemd's
 * MemoryDenyWriteExecute, and it leaks when it is refused huge pages. So both are tried first. */
static randomx_flags flags_for(size_t size)
{
    unsigned flags = randomx_get_flags();
    if (!can_map(1, 0, PROT_READ | PROT_EXEC))
        flags &= ~(unsigned)RANDOMX_FLAG_JIT;
    else if (!can_map(1, 0, PROT_READ | PROT_WRITE | PROT_EXEC))
        flags |= RANDOMX_FLAG_SECURE;
    if (can_map(size, MAP_HUGETLB, PROT_READ))
        flags |= RANDOMX_FLAG_LARGE_PAGES;
    return (randomx_flags)flags;
}

static bool fits(randomx_flags flags, u64 size, u64 spare)
{
    return flags & RANDOMX_FLAG_LARGE_PAGES || size <= spare;
}

randomx_cache *rx_cache_new(const u8 key[HASH_BYTES], u64 spare)
{
    randomx_flags flags = flags_for(RX_CACHE_BYTES);
    randomx_cache *cache = fits(flags, RX_CACHE_BYTES, spare) ? randomx_alloc_cache(flags) : NULL;
    if (cache)
        randomx_init_cache(cache, key, HASH_BYTES);
    return cache;
}

randomx_dataset *rx_dataset_new(u64 spare)
{
    randomx_flags flags = flags_for(RX_DATASET_BYTES);
    randomx_dataset *dataset =
        fits(flags, RX_DATASET_BYTES, spare) ? randomx_alloc_dataset(flags) : NULL;
    if (dataset && !(flags & RANDOMX_FLAG_LARGE_PAGES)) {
        u8 *memory = randomx_get_dataset_memory(dataset);
        size_t unaligned = -(uintptr_t)memory % HUGE_PAGE;
        madvise(memory + unaligned, RX_DATASET_BYTES - 2 * HUGE_PAGE, MADV_HUGEPAGE);
    }
    return dataset;
}

randomx_vm *rx_vm_new(randomx_cache *cache, randomx_dataset *dataset)
{
    randomx_flags flags = flags_for(SCRATCHPAD_BYTES) | (dataset ? RANDOMX_FLAG_FULL_MEM : 0);
    randomx_vm *vm = randomx_create_vm(flags, dataset ? NULL : cache, dataset);
    if (!vm) /* another thread may have taken the last huge page */
        vm = randomx_create_vm(flags & ~(unsigned)RANDOMX_FLAG_LARGE_PAGES, dataset ? NULL : cache,
                               dataset);
    return vm;
}
