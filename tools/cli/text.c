#include "text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "cli.h"

enum { MAX_LISTED = 30, NOT_A_CHARACTER = -1 };

/* Decodes the character at `text`, which is not the terminator, and returns its length. */
static size_t decode(const char *text, int32_t *character)
{
    const ssize_t length = utf8proc_iterate((const uint8_t *)text, (ssize_t)strnlen(text, 4), character);
    return length > 0 ? (size_t)length : 1;
}

static bool is_ascii(const char *text)
{
    while (*text && !(*text & 0x80))
        text++;
    return !*text;
}

bool is_utf8(const char *text)
{
    int32_t character = 0;
    while (*text && character != NOT_A_CHARACTER)
        text += decode(text, &character);
    return character != NOT_A_CHARACTER;
}

static bool reorders_text(int32_t c)
{
    return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

void make_printable(char *text)
{
    char *to = text;
    for (size_t length; *text; text += length) {
        int32_t c;
        length = decode(text, &c);
        if (c == NOT_A_CHARACTER || utf8proc_category(c) == UTF8PROC_CATEGORY_CC || reorders_text(c))
            *to++ = '?';
        else
            to = (char *)memmove(to, text, length) + length;
    }
    *to = '\0';
}

const char *printable(const char *text)
{
    static char copy[1024];
    snprintf(copy, sizeof copy, "%s", text);
    make_printable(copy);
    return copy;
}

static bool is_blank(int32_t c)
{
    enum { END_OF_DOS_FILE = 0x1a };
    if (c < 0x80)
        return c != NOT_A_CHARACTER && (isspace(c) || c == END_OF_DOS_FILE);
    const utf8proc_category_t category = utf8proc_category(c);
    return category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_CF; /* a space, or an invisible mark */
}

char *trim(char *start, char *end)
{
    int32_t c;
    *end = '\0';
    for (size_t length; start < end && (length = decode(start, &c), is_blank(c));)
        start += length;
    while (end > start) {
        char *last = end - 1;
        while (last > start && (*last & 0xc0) == 0x80)
            last--;
        if (last + decode(last, &c) != end || !is_blank(c))
            break;
        *(end = last) = '\0';
    }
    return start;
}

/* Text that is not UTF-8 is copied as it is. */
static char *mapped(const char *text, utf8proc_uint8_t *(*map)(const utf8proc_uint8_t *))
{
    return must_have(is_ascii(text) || !is_utf8(text) ? strdup(text) : (char *)map((const uint8_t *)text));
}

char *compose_accents(const char *text)
{
    return mapped(text, utf8proc_NFC);
}

char *fold_case(const char *text)
{
    char *folded = mapped(text, utf8proc_NFKC_Casefold), *to = folded;
    for (const unsigned char *from = (unsigned char *)folded; *from; from++)
        if (!isspace(*from) || to == folded || to[-1] != ' ')
            *to++ = (char)(isspace(*from) ? ' ' : tolower(*from));
    *to = '\0';
    return folded;
}

void append_text(text_list *list, const char *text)
{
    const bool full = (list->count & (list->count - 1)) == 0; /* the room is the next power of two */
    if (full)
        list->items =
            (char **)must_have(realloc((void *)list->items, (list->count ? 2 * list->count : 1) * sizeof(char *)));
    list->items[list->count++] = must_have(strdup(text));
}

void free_texts(text_list *list)
{
    for (size_t j = 0; j < list->count; j++)
        free(list->items[j]);
    free((void *)list->items);
    *list = (text_list){NULL, 0};
}

const char *listed(const text_list *list)
{
    static char text[2048];
    int length = 0;
    text[0] = '\0';
    for (size_t j = 0; j < list->count && j < MAX_LISTED; j++)
        length += sprintf(text + length, "%s'%.60s'", j ? ", " : "", list->items[j]);
    if (list->count > MAX_LISTED)
        sprintf(text + length, " and %zu more", list->count - MAX_LISTED);
    return text;
}

static bool folds_to(const char *text, const char *folded)
{
    if (isgraph((unsigned char)*text) && isgraph((unsigned char)*folded) && tolower((unsigned char)*text) != *folded)
        return false;
    char *own = fold_case(text);
    const bool same = strcmp(own, folded) == 0;
    free(own);
    return same;
}

long find_name(const text_list *list, const char *name)
{
    char *folded = fold_case(name);
    long found = NAME_ABSENT;
    for (int exact = 1; exact >= 0 && found == NAME_ABSENT; exact--)
        for (size_t j = 0; j < list->count; j++)
            if (exact ? strcmp(list->items[j], name) == 0 : folds_to(list->items[j], folded))
                found = found == NAME_ABSENT ? (long)j : NAME_REPEATED;
    free(folded);
    return found;
}
