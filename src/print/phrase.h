// A formula's text as a graph of pieces, so that a shared part is spelled once and can be given a name.
#pragma once

#include "print/formula.h"

// How tightly a phrase holds together.
typedef enum : uint8_t {
    LEVEL_ANY,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARISON,
    LEVEL_RANGE,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_POWER,
    LEVEL_ATOM,
} Level;

typedef struct Phrase Phrase;

struct Phrase {
    // Text in which "$N" stands for the next part, in brackets if it is looser than level N. "$+N" also brackets a
    // part that starts with a minus. A phrase with no parts is plain text.
    const char *pattern;
    int count;
    Phrase **part;
    Level level;
    char first, last; // the characters at its ends
    bool is_bound;    // holds the parameter of a function around it, so it cannot be named outside
    bool is_fragment; // is no expression by itself, like `axis = 2`
    // Filled in while printing.
    int uses, depth;
    int64_t size;
    const char *name;
};

typedef struct {
    Notation notation;
    Arena arena;
    GPtrArray *all;    // parts precede their users
    GHashTable *taken; // the user's names
    int names_made;
} Phrases;

void phrases_init(Phrases *phrases, Notation notation);
void phrases_clear(Phrases *phrases);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Phrases, phrases_clear)

// `text` and `pattern` must last as long as the phrases.
Phrase *phrase_text(Phrases *phrases, const char *text);
Phrase *phrase_new(Phrases *phrases, Level level, const char *pattern, int count, Phrase *const *parts);
Phrase *phrase_fragment(Phrases *phrases, const char *pattern, int count, Phrase *const *parts);
Phrase *phrase_number(Phrases *phrases, double number);
// In LaTeX, the name is escaped, and set as a Greek letter or with a subscript where it reads as one.
Phrase *phrase_name(Phrases *phrases, const char *name);
// The parts, with `between` them.
Phrase *phrase_series(Phrases *phrases, const char *between, int count, Phrase *const *parts);
Phrase *phrase_call(Phrases *phrases, const char *function, int count, Phrase *const *arguments);
// `stem`, with a number if the user has that name.
const char *phrases_free_name(Phrases *phrases, const char *stem);

#define PARTS(...) (int)(sizeof((Phrase *[]){__VA_ARGS__}) / sizeof(Phrase *)), ((Phrase *[]){__VA_ARGS__})

static inline const char *in_notation(const Phrases *phrases, const char *plain, const char *latex) {
    return phrases->notation == NOTATION_PLAIN ? plain : latex;
}

// A phrase with a pattern for each notation.
#define SAY(phrases, level, plain, latex, ...) \
    phrase_new(phrases, level, in_notation(phrases, plain, latex), PARTS(__VA_ARGS__))
#define CALL(phrases, function, ...) phrase_call(phrases, function, PARTS(__VA_ARGS__))

// Appends the text, with names for the parts that would make it blow up or nest too deeply.
void phrases_print(GString *out, Phrases *phrases, Phrase *root);
