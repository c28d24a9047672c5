#include "hashcore/cryptonight/host.h"

cn_host_function *cn_host_best(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("aes"))
        return cn_hash_aesni;
#endif
    return cn_hash_portable;
}
