/* Text that came from a file or from the user: how it is trimmed, matched and shown. It is UTF-8. */
#ifndef ISORAND_CLI_TEXT_H
#define ISORAND_CLI_TEXT_H

#include <stdbool.h>
#include <stddef.h>

bool is_utf8(const char *text);
/* Replaces, in place, whatever a terminal could take as a command, and every byte that is not UTF-8, with '?'. */
void make_printable(char *text);
/* The same, as a copy that lasts until the next call. */
const char *printable(const char *text);
/* Ends [start, end) before the blanks at its end, and returns it without those at its start. Blanks include the
 * no-break and invisible spaces that pasted text carries. `*end` must be writable. */
char *trim(char *start, char *end);
/* A new copy in which an accented letter has one spelling (Unicode's NFC). */
char *compose_accents(const char *text);
/* A new copy in lower case and plain forms (Unicode's NFKC), with one space for each run of them. */
char *fold_case(const char *text);

typedef struct {
    char **items;
    size_t count;
} text_list;

/* Adds a copy. */
void append_text(text_list *list, const char *text);
void free_texts(text_list *list);
/* The first few in quotes, for a message. The text lasts until the next call. */
const char *listed(const text_list *list);

enum { NAME_ABSENT = -1, NAME_REPEATED = -2 };
/* The place of the item that is `name` exactly or, if there is none, apart from letter case. */
long find_name(const text_list *list, const char *name);

#endif
