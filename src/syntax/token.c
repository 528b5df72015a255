#include "syntax/token.h"

#include "base/number.h"
#include "grammar/parser.h"

#include <math.h>

// Keeps the tokens and the tree of any script within about a gigabyte.
constexpr size_t MAX_TOKENS = 5'000'000;
constexpr size_t FIRST_TOKENS = 1 << 12;

static const char use_load[] = "keep data in a file of its own, and `load` it";

static Span matched(const Tokens *tokens) {
    return (Span){&tokens->script->source, tokens->start, tokens->end};
}

// Fails, which ends the scan.
#define STOP(tokens, span, ...) (diag_set((tokens)->diag, span, __VA_ARGS__), (tokens)->failed = true)

Token *tokens_add(Tokens *tokens, int kind) {
    if (tokens->joining == BACKSLASH && kind != TOKEN_YYEOF) {
        Span span = matched(tokens);
        span.start = (uint32_t)(g_strrstr_len(span.source->text, span.start, "\\") - span.source->text);
        span.end = span.start + 1;
        STOP(tokens, span, "`\\` joins a line to the next, so it must end its line");
        diag_mend(tokens->diag,
                  "write `a/b` to divide, or `solve(A, b)` for a system; in the REPL, Tab turns `\\theta` into θ");
    }
    if (tokens->count == MAX_TOKENS && kind != TOKEN_YYEOF) {
        STOP(tokens, matched(tokens), "the script is longer than the limit of 5 million words, numbers and signs");
        diag_mend(tokens->diag, "%s", use_load);
    }
    if (tokens->count == tokens->capacity) {
        tokens->capacity = 2 * tokens->capacity;
        tokens->token = g_renew(Token, tokens->token, tokens->capacity);
    }
    Token *token = &tokens->token[tokens->count++];
    *token = (Token){
        .kind = (int16_t)kind,
        .spaced = tokens->spaced,
        .starts_line = tokens->starts_line,
        .start = tokens->start,
        .end = tokens->end,
    };
    tokens->spaced = tokens->starts_line = false;
    if (kind != TOKEN_YYEOF) {
        tokens->joining = PLAIN;
    }
    return token;
}

void tokens_break_line(Tokens *tokens) {
    tokens->spaced = true;
    if (tokens->joining != PLAIN) {
        tokens->joining = CONTINUED;
    } else if (tokens->depth == 0 || tokens->token[tokens->open[tokens->depth - 1]].kind == TOKEN_CURLY) {
        tokens->starts_line = true;
    }
}

void tokens_add_number(Tokens *tokens) {
    const char *text = tokens->script->source.text;
    Token *token = tokens_add(tokens, TOKEN_NUMBER);
    if (!number_read(text + token->start, text + token->end, '.', &token->number) || isinf(token->number)) {
        STOP(tokens, matched(tokens), "this number is too large: the largest is about 1.8e308");
        diag_mend(tokens->diag, "write `inf` for infinity");
    }
}

void tokens_add_exponent(Tokens *tokens) {
    // Compatibility normalisation lowers the characters: ⁻¹² becomes −12.
    g_autofree char *lowered =
        g_utf8_normalize(tokens->script->source.text + tokens->start, tokens->end - tokens->start, G_NORMALIZE_NFKC);
    const char *rest = lowered;
    tokens_add(tokens, TOKEN_POWER)->raised = true;
    if (!g_ascii_isalnum(*rest)) {
        tokens_add(tokens, TOKEN_MINUS)->raised = true;
        rest = g_utf8_next_char(rest);
    }
    Token *token = tokens_add(tokens, g_ascii_isdigit(*rest) ? TOKEN_NUMBER : TOKEN_NAME);
    token->raised = true;
    token->name = token->kind == TOKEN_NAME ? name_of(rest) : nullptr;
    token->number = g_ascii_strtod(rest, nullptr);
}

static bool belongs_in_name(gunichar character) {
    return character == '_' || g_unichar_isalnum(character) || g_unichar_ismark(character);
}

void tokens_add_name(Tokens *tokens) {
    const char *text = tokens->script->source.text;
    for (const char *at = text + tokens->start; at < text + tokens->end; at = g_utf8_next_char(at)) {
        if ((*at & 0x80) && !belongs_in_name(g_utf8_get_char(at))) {
            tokens->start = (uint32_t)(at - text);
            tokens->end = (uint32_t)(g_utf8_next_char(at) - text);
            tokens_refuse(tokens, "a name holds letters, digits and `_`");
            return;
        }
    }
    tokens_add(tokens, TOKEN_NAME)->name = name_of_length(text + tokens->start, tokens->end - tokens->start);
}

void tokens_add_text(Tokens *tokens) {
    const char *source = tokens->script->source.text;
    const char *end = g_utf8_prev_char(source + tokens->end);
    char *text = ARENA_NEW(&tokens->script->arena, char, tokens->end - tokens->start);
    tokens_add(tokens, TOKEN_TEXT)->text = text;
    for (const char *at = g_utf8_next_char(source + tokens->start); at < end; at++) {
        if (*at != '\\') {
            *text++ = *at;
            continue;
        }
        switch (*++at) {
        case 'n': *text++ = '\n'; break;
        case 't': *text++ = '\t'; break;
        case '"':
        case '\\': *text++ = *at; break;
        default:
            Span span = {&tokens->script->source, (uint32_t)(at - 1 - source),
                         (uint32_t)(g_utf8_next_char(at) - source)};
            STOP(tokens, span, "`%.*s` is no escape: text knows \\\", \\\\, \\n and \\t", SPAN_TEXT(span));
            diag_mend(tokens->diag, "write `\\\\` for a backslash");
            return;
        }
    }
}

void tokens_open(Tokens *tokens, int kind) {
    if (tokens->depth == MAX_BRACKETS) {
        STOP(tokens, matched(tokens), "brackets are nested deeper than the limit of 1,000");
        diag_mend(tokens->diag, "give the inner parts names of their own");
        return;
    }
    tokens->open[tokens->depth++] = (uint32_t)tokens->count;
    tokens_add(tokens, kind);
}

void tokens_close(Tokens *tokens, int kind, int opening_kind) {
    Span span = matched(tokens);
    if (tokens->depth == 0) {
        STOP(tokens, span, "this `%.*s` closes no bracket", SPAN_TEXT(span));
        diag_mend(tokens->diag, "remove it, or add the bracket that it should close");
        return;
    }
    uint32_t index = tokens->open[--tokens->depth];
    Token *opening = &tokens->token[index];
    if (opening->kind != opening_kind) {
        Span open = token_span(tokens->script, opening);
        Place place = span_place(open);
        STOP(tokens, span, "this `%.*s` does not match the `%.*s` at line %d, column %d", SPAN_TEXT(span),
             SPAN_TEXT(open), place.line, place.column);
        diag_mend(tokens->diag, "close that one first");
        return;
    }
    opening->reach = (uint32_t)tokens->count - index;
    tokens_add(tokens, kind);
}

void tokens_refuse(Tokens *tokens, const char *mend) {
    Span span = matched(tokens);
    gunichar character = g_utf8_get_char(span.source->text + span.start);
    if (g_unichar_isgraph(character)) {
        STOP(tokens, span, "`%.*s` has no meaning here", SPAN_TEXT(span));
    } else {
        STOP(tokens, span, "there is an invisible character here, U+%04X", character);
    }
    diag_mend(tokens->diag, "%s", mend ? mend : "remove it, or put it in \"quotes\" if it is text");
}

void tokens_refuse_open_text(Tokens *tokens) {
    STOP(tokens, matched(tokens), "this text has no closing quote on its line");
    diag_mend(tokens->diag, "end it with `\"`; write `\\n` for a line break inside it");
}

static bool check_text(Diag *diag, const Source *source) {
    if (source->length > MAX_SCRIPT_BYTES) {
        return FAIL(diag, NO_SPAN, "%s is longer than the limit of 100 MB for a script", source->name) ||
               MEND(diag, "%s", use_load);
    }
    const char *end;
    if (!g_utf8_validate_len(source->text, source->length, &end)) {
        uint32_t offset = (uint32_t)(end - source->text);
        return FAIL(diag, ((Span){source, offset, offset + 1}), "this is not UTF-8 text") ||
               MEND(diag, "save the script as plain text, with the encoding UTF-8");
    }
    return true;
}

bool tokens_scan(Tokens *tokens) {
    if (!check_text(tokens->diag, &tokens->script->source)) {
        return false;
    }
    uint32_t open[MAX_BRACKETS];
    tokens->open = open;
    tokens->spaced = tokens->starts_line = true;
    // Room for a typical script at once: growing would touch every page twice.
    tokens->capacity = MIN(tokens->script->source.length / 4 + 16, FIRST_TOKENS);
    tokens->token = g_new(Token, tokens->capacity);
    scanner_run(tokens);
    tokens->open = nullptr;
    tokens->start = tokens->end = tokens->count ? tokens->token[tokens->count - 1].end : 0;
    tokens_add(tokens, TOKEN_YYEOF);
    return !tokens->failed;
}

void tokens_clear(Tokens *tokens) {
    g_clear_pointer(&tokens->token, g_free);
}
