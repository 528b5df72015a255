#include "base/name.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t LONGEST_COMPARED = 64;

static GPtrArray *blocks; // by number: the number, then the text

Name name_numbered(uint32_t number) {
    return (Name)((uint32_t *)blocks->pdata[number] + 1);
}

Name name_of(const char *text) {
    static GHashTable *names;
    if (!names) {
        names = g_hash_table_new(g_str_hash, g_str_equal);
        blocks = g_ptr_array_new();
    }
    Name known = g_hash_table_lookup(names, text);
    if (known) {
        return known;
    }
    size_t size = strlen(text) + 1;
    uint32_t *block = g_malloc(sizeof *block + size);
    *block = blocks->len;
    g_ptr_array_add(blocks, block);
    char *name = memcpy(block + 1, text, size);
    g_hash_table_add(names, name);
    return name;
}

Name name_of_length(const char *text, size_t length) {
    g_autofree char *terminated = g_strndup(text, length);
    return name_of(terminated);
}

int name_compare(const char *a, const char *b) {
    return strverscmp(a, b);
}

int name_distance(const char *a, const char *b) {
    size_t m = strlen(a), n = strlen(b);
    if (m > LONGEST_COMPARED || n > LONGEST_COMPARED) {
        return strcmp(a, b) == 0 ? 0 : (int)LONGEST_COMPARED;
    }
    int cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= m; i++) {
        for (size_t j = 0; j <= n; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (int)(i + j);
                continue;
            }
            int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                best = MIN(best, cost[i - 2][j - 2] + 1);
            }
            cost[i][j] = best;
        }
    }
    return cost[m][n];
}

static bool has_same_letters(const char *a, const char *b) {
    int surplus[UCHAR_MAX + 1] = {};
    for (; *a; a++) {
        surplus[(unsigned char)*a]++;
    }
    for (; *b; b++) {
        surplus[(unsigned char)*b]--;
    }
    return memcmp(surplus, (int[UCHAR_MAX + 1]){}, sizeof surplus) == 0;
}

void suggestion_offer(Suggestion *suggestion, const char *candidate) {
    const char *typed = suggestion->typed;
    // One slip changes a short name into any other, so those only match in another letter case.
    int allowed = (int)MIN(g_utf8_strlen(typed, -1) / 3, 2);
    int slips = g_ascii_strcasecmp(typed, candidate) == 0 ? 0 : name_distance(typed, candidate);
    // Among equals, prefer the name that the typed one begins, or has the letters of: `sqr` means `sqrt`, `adma`
    // `adam`.
    bool is_likelier = g_str_has_prefix(candidate, typed) || has_same_letters(typed, candidate);
    int distance = 2 * slips + !is_likelier;
    if (slips <= allowed && strcmp(typed, candidate) != 0 && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
