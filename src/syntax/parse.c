#include "syntax/parse.h"

#include "syntax/filter.h"

static const char *copy_text(Arena *arena, const char *text) {
    return text ? arena_copy(arena, text, strlen(text) + 1, 1) : nullptr;
}

// Turns \r\n and a lone \r into \n, and returns the new length.
static size_t unify_line_ends(char *text, size_t length) {
    char *to = memchr(text, '\r', length);
    if (!to) {
        return length;
    }
    for (const char *from = to; from < text + length; from++) {
        if (*from != '\r' || from[1] != '\n') {
            *to++ = *from == '\r' ? '\n' : *from;
        }
    }
    *to = '\0';
    return (size_t)(to - text);
}

Script *script_new(Source source) {
    Script *script = g_new0(Script, 1);
    script->refs = 1;
    size_t mark = source.length >= 3 && memcmp(source.text, "\uFEFF", 3) == 0 ? 3 : 0;
    // Of a text past the limit, enough is kept for it to be refused, even if half of it is carriage returns.
    size_t length = MIN(source.length - mark, 2 * MAX_SCRIPT_BYTES + 2);
    char *text = g_malloc(length + 1);
    memcpy(text, source.text + mark, length);
    text[length] = '\0';
    script->source = source;
    script->source.text = text;
    script->source.length = unify_line_ends(text, length);
    script->source.name = copy_text(&script->arena, source.name);
    script->source.folder = copy_text(&script->arena, source.folder);
    return script;
}

void script_unref(Script *script) {
    if (script && --script->refs == 0) {
        arena_clear(&script->arena);
        g_free((char *)script->source.text);
        g_free(script);
    }
}

// A bracket that is never closed swallows the lines after it, so trouble in those lines is its fault.
static void blame_open_bracket(const Filter *f) {
    const char *text = f->builder.script->source.text;
    for (int depth = f->depth; depth > 0; depth--) {
        const Context *context = &f->context[depth];
        const Token *opener = context->opener;
        if (context->bracket == depth && context->kind != IN_STATEMENTS && opener->reach == 0 &&
            memchr(text + opener->start, '\n', f->token->start - opener->start)) {
            complain_of_open_bracket(f, opener);
            return;
        }
    }
}

bool script_parse(Diag *diag, Script *script) {
    g_auto(Filter) filter = filter_new(diag, script);
    if (!filter_run(&filter, script->source.length)) {
        blame_open_bracket(&filter);
        return false;
    }
    return filter_finish(&filter);
}

static Script *script_of_text(const char *text) {
    return script_new((Source){.name = "", .text = text, .length = strlen(text)});
}

Outlook parse_outlook(const char *text) {
    Diag diag;
    g_autoptr(Script) script = script_of_text(text);
    g_auto(Filter) filter = filter_new(&diag, script);
    filter.awaits_word = g_str_has_suffix(text, " ");
    if (!filter_run(&filter, script->source.length)) {
        return (Outlook){.clause = CLAUSE_COUNT, .command = COMMAND_COUNT};
    }
    Outlook outlook = filter_outlook(&filter);
    outlook.is_unfinished = outlook.open_brackets > 0 || filter.tokens.joining == BACKSLASH ||
                            (!filter_finish(&filter) && filter.builder.expected);
    return outlook;
}

bool parse_continues(const char *text, const char *line) {
    Diag diag;
    g_autofree char *both = g_strconcat(text, "\n", line, nullptr);
    g_autoptr(Script) script = script_of_text(both);
    g_auto(Filter) filter = filter_new(&diag, script);
    return filter_run(&filter, strlen(text)) && filter_line_continues(&filter);
}

// Between tokens there are only spaces and comments.
static void mark_comments(const char *text, size_t start, size_t end, Role *roles) {
    bool inside = false;
    for (size_t at = start; at < end; at++) {
        inside = text[at] == '#' || (inside && text[at] != '\n');
        roles[at] = inside ? ROLE_COMMENT : ROLE_PLAIN;
    }
}

Role *parse_roles(const char *text) {
    size_t length = strlen(text);
    Role *roles = g_new0(Role, length + 1);
    Diag diag;
    g_autoptr(Script) script = script_of_text(text);
    if (script->source.length != length) {
        return roles;
    }
    g_auto(Filter) filter = filter_new(&diag, script);
    // Up to an error, the tokens have their roles all the same.
    [[maybe_unused]] bool is_right = filter_run(&filter, length);
    size_t done = 0;
    for (size_t k = 0; k < filter.tokens.count; k++) {
        const Token *token = &filter.tokens.token[k];
        bool is_literal = (token->kind == TOKEN_NUMBER && !token->raised) || token->kind == TOKEN_TEXT;
        Role role = is_literal ? ROLE_LITERAL : ROLE_PLAIN;
        mark_comments(text, done, token->start, roles);
        memset(roles + token->start, token->is_keyword ? ROLE_KEYWORD : role, token->end - token->start);
        done = token->end;
    }
    mark_comments(text, done, filter.tokens.failed ? done : length, roles);
    return roles;
}
