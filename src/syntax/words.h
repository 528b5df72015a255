// The command words and clause words. The parser, completion, `help` and the manual all read these tables.
#pragma once

#include "syntax/ast.h"

#define CLAUSE_BIT(clause) (1U << (clause))

typedef struct {
    const char *word;
    const char *usage;
    const char *help;
    const char *example;
} Word;

typedef struct {
    Word about;
    unsigned clauses;   // those that it takes, by CLAUSE_BIT
    bool is_derivative; // it ends at a comparison, and is a call where a bracket touches it
} CommandWord;

// What a clause's items are.
typedef enum : uint8_t {
    HOLDS_ONE,
    HOLDS_ONE_OR_NONE,
    HOLDS_VALUES,
    HOLDS_OPTIMIZERS,
    HOLDS_POINT,
    HOLDS_NAMES,
    HOLDS_SETTINGS,
    HOLDS_COMPARISONS,
    HOLDS_COUNT,
    HOLDS_RANGES,
} Holds;

typedef struct {
    Word about;
    Holds holds;
} ClauseWord;

extern const CommandWord command_words[COMMAND_COUNT];
extern const ClauseWord clause_words[CLAUSE_COUNT];
// By Unit; null for UNIT_NONE.
extern const char *const unit_words[UNIT_SECONDS + 1];

// COMMAND_COUNT, CLAUSE_COUNT and UNIT_NONE where the name is no such word. `subject to` is found by its first word.
Command command_named(Name name);
ClauseKind clause_named(Name name);
Unit unit_named(Name name);

// Whether it is a function such as sin or exp, which is sure to give numbers.
bool is_textbook_function(Name name);

// A clause as this command takes it: `for` and `using` mean something else after `plot`.
const ClauseWord *clause_of(Command command, ClauseKind clause);
