#include "print/phrase.h"

#include "base/number.h"

#include <math.h>
#include <string.h>

// Bounds the recursion here, and keeps the text well within the parser's limit on brackets.
constexpr int MAX_DEPTH = 300;
// In names and numbers: a formula this long may name its shared parts, and a part this long may be named.
constexpr int64_t LONG_FORMULA = 120;
constexpr int64_t LONG_PART = 4;

void phrases_init(Phrases *phrases, Notation notation) {
    *phrases =
        (Phrases){.notation = notation, .all = g_ptr_array_new(), .taken = g_hash_table_new(g_str_hash, g_str_equal)};
}

void phrases_clear(Phrases *phrases) {
    g_ptr_array_unref(phrases->all);
    g_hash_table_unref(phrases->taken);
    arena_clear(&phrases->arena);
}

// `hole` points at a "$".
static bool needs_brackets(const char *hole, const Phrase *part) {
    bool unsigned_only = hole[1] == '+';
    return part->level < hole[1 + unsigned_only] - '0' || (unsigned_only && part->first == '-');
}

static const char *after_hole(const char *hole) {
    return hole + 2 + (hole[1] == '+');
}

Phrase *phrase_new(Phrases *phrases, Level level, const char *pattern, int count, Phrase *const *parts) {
    Phrase *phrase = ARENA_NEW(&phrases->arena, Phrase, 1);
    size_t length = strlen(pattern);
    *phrase = (Phrase){.pattern = pattern, .count = count, .level = level, .first = pattern[0]};
    phrase->last = pattern[length ? length - 1 : 0];
    if (count) {
        phrase->part = arena_copy(&phrases->arena, parts, count, sizeof *parts);
        if (pattern[0] == '$') {
            phrase->first = needs_brackets(pattern, parts[0]) ? '(' : parts[0]->first;
        }
        const char *hole = strrchr(pattern, '$');
        if (!*after_hole(hole)) {
            phrase->last = needs_brackets(hole, parts[count - 1]) ? ')' : parts[count - 1]->last;
        }
    }
    for (int k = 0; k < count; k++) {
        phrase->is_bound |= parts[k]->is_bound;
    }
    g_ptr_array_add(phrases->all, phrase);
    return phrase;
}

Phrase *phrase_text(Phrases *phrases, const char *text) {
    return phrase_new(phrases, LEVEL_ATOM, text, 0, nullptr);
}

Phrase *phrase_fragment(Phrases *phrases, const char *pattern, int count, Phrase *const *parts) {
    Phrase *fragment = phrase_new(phrases, LEVEL_ANY, pattern, count, parts);
    fragment->is_fragment = true;
    return fragment;
}

Phrase *phrase_number(Phrases *phrases, double number) {
    bool latex = phrases->notation == NOTATION_LATEX;
    if (number < 0) {
        return SAY(phrases, LEVEL_PRODUCT, "-$7", "-$7", phrase_number(phrases, -number));
    }
    if (isnan(number)) {
        return phrase_text(phrases, latex ? "\\mathrm{NaN}" : "(0/0)");
    }
    if (latex && isinf(number)) {
        return phrase_text(phrases, "\\infty");
    }
    char *text = arena_printf(&phrases->arena, "%s", number_exact(fabs(number)).text);
    const char *exponent = strchr(text, 'e');
    if (latex && exponent) {
        text = arena_printf(&phrases->arena, "%.*s \\times 10^{%ld}", (int)(exponent - text), text,
                            strtol(exponent + 1, nullptr, 10));
        return phrase_new(phrases, LEVEL_PRODUCT, text, 0, nullptr);
    }
    return phrase_text(phrases, text);
}

// LaTeX's command for a Greek letter, given as the letter or by its name; null for any other word.
static const char *greek_command(const char *word) {
    static const char *const letters[][2] = {
        {"α", "alpha"}, {"β", "beta"},  {"γ", "gamma"},  {"δ", "delta"},   {"ε", "epsilon"}, {"ζ", "zeta"},
        {"η", "eta"},   {"θ", "theta"}, {"ι", "iota"},   {"κ", "kappa"},   {"λ", "lambda"},  {"μ", "mu"},
        {"ν", "nu"},    {"ξ", "xi"},    {"π", "pi"},     {"ρ", "rho"},     {"σ", "sigma"},   {"τ", "tau"},
        {"φ", "phi"},   {"χ", "chi"},   {"ψ", "psi"},    {"ω", "omega"},   {"Γ", "Gamma"},   {"Δ", "Delta"},
        {"Θ", "Theta"}, {"Ξ", "Xi"},    {"Λ", "Lambda"}, {"υ", "upsilon"}, {"Π", "Pi"},      {"Σ", "Sigma"},
        {"Φ", "Phi"},   {"Ψ", "Psi"},   {"Ω", "Omega"},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(letters); k++) {
        if (strcmp(word, letters[k][0]) == 0 || strcmp(word, letters[k][1]) == 0) {
            return letters[k][1];
        }
    }
    return nullptr;
}

// Appends text so that, in maths mode, none of it is a command.
static void append_escaped(GString *out, const char *text) {
    for (; *text; text++) {
        switch (*text) {
        case '\\': g_string_append(out, "\\backslash{}"); break;
        case '^': g_string_append(out, "\\hat{}"); break;
        case '~': g_string_append(out, "\\sim{}"); break;
        default:
            if (strchr("#$%&_{} ", *text)) {
                g_string_append_c(out, '\\');
            }
            g_string_append_c(out, g_ascii_iscntrl(*text) ? '?' : *text);
        }
    }
}

static void append_latex_word(GString *out, const char *word) {
    const char *greek = greek_command(word);
    if (greek) {
        g_string_append_printf(out, "\\%s", greek);
    } else if (word[strspn(word, G_CSET_DIGITS)] == 0 || (g_ascii_isalpha(word[0]) && !word[1])) {
        g_string_append(out, word);
    } else {
        g_string_append(out, "\\mathrm{");
        append_escaped(out, word);
        g_string_append_c(out, '}');
    }
}

static const char *name_text(Phrases *phrases, const char *name) {
    if (phrases->notation == NOTATION_PLAIN) {
        return name;
    }
    g_autoptr(GString) text = g_string_new(nullptr);
    size_t length = strcspn(name, "_" G_CSET_DIGITS);
    g_autofree char *stem = g_strndup(name, length);
    const char *subscript = name + length + (name[length] == '_');
    if (*subscript && (greek_command(stem) || length == 1)) {
        append_latex_word(text, stem);
        g_string_append(text, "_{");
        append_latex_word(text, subscript);
        g_string_append_c(text, '}');
    } else {
        append_latex_word(text, name);
    }
    return arena_printf(&phrases->arena, "%s", text->str);
}

Phrase *phrase_name(Phrases *phrases, const char *name) {
    return phrase_text(phrases, name_text(phrases, name));
}

Phrase *phrase_series(Phrases *phrases, const char *between, int count, Phrase *const *parts) {
    g_autoptr(GString) pattern = g_string_new(nullptr);
    for (int k = 0; k < count; k++) {
        g_string_append(pattern, k ? between : "");
        g_string_append(pattern, "$0");
    }
    return phrase_fragment(phrases, arena_printf(&phrases->arena, "%s", pattern->str), count, parts);
}

Phrase *phrase_call(Phrases *phrases, const char *function, int count, Phrase *const *arguments) {
    static const char *const known[][2] = {
        {"sin", "\\sin"},     {"cos", "\\cos"},        {"tan", "\\tan"},        {"sec", "\\sec"},
        {"csc", "\\csc"},     {"cot", "\\cot"},        {"asin", "\\arcsin"},    {"acos", "\\arccos"},
        {"atan", "\\arctan"}, {"sinh", "\\sinh"},      {"cosh", "\\cosh"},      {"tanh", "\\tanh"},
        {"log", "\\ln"},      {"log2", "\\log_{2}"},   {"log10", "\\log_{10}"}, {"max", "\\max"},
        {"min", "\\min"},     {"sigmoid", "\\sigma"},  {"gamma", "\\Gamma"},    {"det", "\\det"},
        {"exp", "\\exp"},     {"logdet", "\\ln\\det"},
    };
    g_autoptr(GString) head = g_string_new(nullptr);
    if (phrases->notation == NOTATION_PLAIN) {
        g_string_append(head, function);
    }
    for (size_t k = 0; !head->len && k < G_N_ELEMENTS(known); k++) {
        g_string_append(head, strcmp(function, known[k][0]) == 0 ? known[k][1] : "");
    }
    if (!head->len) {
        g_string_append(head, "\\operatorname{");
        append_escaped(head, function);
        g_string_append_c(head, '}');
    }
    Phrase *name = phrase_text(phrases, arena_printf(&phrases->arena, "%s", head->str));
    Phrase *list = count == 1 ? arguments[0] : phrase_series(phrases, ", ", count, arguments);
    return SAY(phrases, LEVEL_ATOM, "$0($0)", "$0\\left($0\\right)", name, list);
}

const char *phrases_free_name(Phrases *phrases, const char *stem) {
    const char *name = stem;
    for (int k = 2; g_hash_table_contains(phrases->taken, name); k++) {
        name = arena_printf(&phrases->arena, "%s%d", stem, k);
    }
    return name;
}

static void append_body(GString *out, const Phrases *phrases, const Phrase *phrase) {
    bool latex = phrases->notation == NOTATION_LATEX;
    const char *text = phrase->pattern;
    for (int k = 0; k < phrase->count; k++) {
        const char *hole = strchr(text, '$');
        const Phrase *part = phrase->part[k];
        g_string_append_len(out, text, hole - text);
        if (part->name) {
            g_string_append(out, part->name);
        } else if (needs_brackets(hole, part)) {
            g_string_append(out, latex ? "\\left(" : "(");
            append_body(out, phrases, part);
            g_string_append(out, latex ? "\\right)" : ")");
        } else {
            append_body(out, phrases, part);
        }
        text = after_hole(hole);
    }
    g_string_append(out, text);
}

static void count_uses(Phrases *phrases, Phrase *root) {
    root->uses = 1;
    for (guint i = phrases->all->len; i-- > 0;) {
        const Phrase *phrase = phrases->all->pdata[i];
        for (int k = 0; phrase->uses && k < phrase->count; k++) {
            phrase->part[k]->uses++;
        }
    }
}

// Collects the parts to name, and returns the size of the whole text.
static int64_t choose_named(Phrases *phrases, const Phrase *root, bool name_shared, GPtrArray *named) {
    int64_t total = 0;
    g_ptr_array_set_size(named, 0);
    for (guint i = 0; i < phrases->all->len; i++) {
        Phrase *phrase = phrases->all->pdata[i];
        phrase->size = phrase->count == 0;
        phrase->depth = 0;
        for (int k = 0; k < phrase->count; k++) {
            phrase->size = MIN(phrase->size + phrase->part[k]->size, INT32_MAX);
            phrase->depth = MAX(phrase->depth, phrase->part[k]->depth + 1);
        }
        bool is_shared = name_shared && phrase->uses > 1 && phrase->size >= LONG_PART;
        bool is_deep = phrase->uses && phrase->depth >= MAX_DEPTH;
        if ((is_shared || is_deep) && !phrase->is_bound && !phrase->is_fragment && phrase != root) {
            g_ptr_array_add(named, phrase);
            total += phrase->size + 1;
            phrase->size = 1;
            phrase->depth = 0;
        }
    }
    return total + root->size;
}

static const char *next_part_name(Phrases *phrases, bool is_only) {
    const char *name = is_only ? "u" : nullptr;
    while (!name || g_hash_table_contains(phrases->taken, name)) {
        name = arena_printf(&phrases->arena, "u%d", ++phrases->names_made);
    }
    return name_text(phrases, name);
}

void phrases_print(GString *out, Phrases *phrases, Phrase *root) {
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    count_uses(phrases, root);
    int64_t in_full = choose_named(phrases, root, false, named);
    if (in_full > LONG_FORMULA && choose_named(phrases, root, true, named) > in_full * 2 / 3) {
        choose_named(phrases, root, false, named);
    }
    if (!named->len) {
        append_body(out, phrases, root);
        return;
    }
    bool latex = phrases->notation == NOTATION_LATEX;
    g_string_append(out, latex ? "\\begin{aligned} " : "{ ");
    for (guint i = 0; i < named->len; i++) {
        Phrase *phrase = named->pdata[i];
        phrase->name = next_part_name(phrases, named->len == 1);
        g_string_append_printf(out, latex ? "%s &= " : "%s = ", phrase->name);
        append_body(out, phrases, phrase);
        g_string_append(out, latex ? " \\\\ " : "; ");
    }
    g_string_append(out, latex ? "& " : "");
    append_body(out, phrases, root);
    g_string_append(out, latex ? " \\end{aligned}" : " }");
}
