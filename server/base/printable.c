#include "server/base/printable.h"

#include <locale.h>
#include <pthread.h>
#include <wchar.h>

static locale_t utf8; /* if the system has none, only ASCII passes */

static void load_locale(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

size_t printable_add(struct buffer *out, const char *text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_locale);
    locale_t before = uselocale(utf8);
    size_t columns = 0;
    for (const char *end = text + strlen(text); text < end;) {
        wchar_t character;
        size_t left = (size_t)(end - text), size = mbrtowc(&character, text, left, &(mbstate_t){0});
        int width = size <= left ? wcwidth(character) : 0;
        if (width > 0) {
            buffer_add(out, text, size);
            text += size;
            columns += (size_t)width;
        } else {
            unsigned char byte = (unsigned char)*text++;
            buffer_printf(out, byte < 0x80 ? " " : "\\x%02x", byte);
            columns += byte < 0x80 ? 1 : 4;
        }
    }
    uselocale(before);
    buffer_printf(out, "%s", "");
    return columns;
}
