#include "hashcore/host.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

struct host host_best(void)
{
    struct host host = {cryptonight_portable, header_portable, "portable"};
#ifdef __x86_64__
    unsigned a, b, c, d;
    if (!__builtin_cpu_supports("aes") || !__builtin_cpu_supports("sse4.1"))
        return host;
    host = (struct host){cryptonight_aesni, header_portable, "AES-NI"};
    if (__get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_SHA)
        host = (struct host){cryptonight_aesni, header_shani, "AES-NI, SHA-NI"};
#endif
    return host;
}
