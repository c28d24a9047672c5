#include "proto/proxy.h"

#include <arpa/inet.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    TEXT_MAX = 107,
    BINARY_FIXED = 16,
    LOCAL = 0x20,
    PROXIED = 0x21,
    TCP4 = 0x11,
    TCP6 = 0x21,
    LAST_FAMILY = 3,   /* AF_UNIX */
    LAST_PROTOCOL = 2, /* datagrams */
};

static bool could_start_with(const uint8_t *bytes, size_t size, const char *start, size_t length)
{
    return memcmp(bytes, start, size < length ? size : length) == 0;
}

static bool read_port(const char *text, uint16_t *port)
{
    unsigned long value = strtoul(text, NULL, 10);
    *port = (uint16_t)value;
    return *text && !text[strspn(text, "0123456789")] && value <= UINT16_MAX;
}

/* PROXY FAMILY FROM TO FROM_PORT TO_PORT */
static bool read_words(struct proxy_header *header, char *rest)
{
    char *words[6];
    for (size_t i = 0; i < 6; i++)
        words[i] = strsep(&rest, " ");
    if (strcmp(words[1], "UNKNOWN") == 0)
        return true;
    header->family = strcmp(words[1], "TCP4") == 0   ? AF_INET
                     : strcmp(words[1], "TCP6") == 0 ? AF_INET6
                                                     : AF_UNSPEC;
    return words[5] && !rest && inet_pton(header->family, words[3], header->address) == 1 &&
           inet_pton(header->family, words[2], header->address) == 1 &&
           read_port(words[5], &header->port) && read_port(words[4], &header->port);
}

static enum proxy_result read_text(struct proxy_header *header, const uint8_t *bytes, size_t size)
{
    const uint8_t *end = memchr(bytes, '\n', size < TEXT_MAX ? size : TEXT_MAX);
    if (!end)
        return size < TEXT_MAX ? PROXY_NEEDS_MORE : PROXY_BAD;
    char line[TEXT_MAX] = "";
    header->size = (size_t)(end - bytes) + 1;
    memcpy(line, bytes, header->size - 2);
    return end[-1] == '\r' && strlen(line) == header->size - 2 && read_words(header, line)
               ? PROXY_READ
               : PROXY_BAD;
}

static enum proxy_result read_binary(struct proxy_header *header, const uint8_t *bytes, size_t size)
{
    if (size < BINARY_FIXED)
        return PROXY_NEEDS_MORE;
    uint8_t command = bytes[12], transport = command == PROXIED ? bytes[13] : 0;
    size_t width = transport == TCP4 ? 4 : transport == TCP6 ? 16 : 0;
    header->size = BINARY_FIXED + (size_t)(bytes[14] << 8 | bytes[15]);
    if ((command != LOCAL && command != PROXIED) || header->size > PROXY_HEADER_MAX ||
        transport >> 4 > LAST_FAMILY || (transport & 15) > LAST_PROTOCOL ||
        (width && header->size < BINARY_FIXED + 2 * width + 4))
        return PROXY_BAD;
    if (size < header->size)
        return PROXY_NEEDS_MORE;
    if (width) {
        const uint8_t *port = bytes + BINARY_FIXED + 2 * width;
        header->family = transport == TCP4 ? AF_INET : AF_INET6;
        header->port = (uint16_t)(port[0] << 8 | port[1]);
        memcpy(header->address, bytes + BINARY_FIXED, width);
    }
    return PROXY_READ;
}

enum proxy_result proxy_read(struct proxy_header *header, const uint8_t *bytes, size_t size)
{
    *header = (struct proxy_header){.family = AF_UNSPEC};
    if (could_start_with(bytes, size, "PROXY ", 6))
        return read_text(header, bytes, size);
    if (could_start_with(bytes, size, "\r\n\r\n\0\r\nQUIT\n", 12))
        return read_binary(header, bytes, size);
    return PROXY_BAD;
}
