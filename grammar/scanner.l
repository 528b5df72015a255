/* Text to tokens. The text is valid UTF-8 with \n line ends. What a word means is for src/syntax/filter.c to say. */

%option reentrant 8bit prefix="scanner_" extra-type="Tokens *"
%option never-interactive nodefault noinput nounput noyywrap warn

%top{
#include "grammar/parser.h"
#include "syntax/token.h"
}

%{
#define YY_USER_ACTION \
    if (yyextra->failed) { \
        return 0; \
    } \
    yyextra->start = yyextra->end; \
    yyextra->end += (uint32_t)yyleng;

#define ADD(kind) tokens_add(yyextra, TOKEN_##kind)
#define REFUSE(mend) tokens_refuse(yyextra, mend)
%}

tail        [\x80-\xBF]
character   [\x00-\x7F]|[\xC0-\xFF]{tail}+
space       [ \t\f\v]|\xC2\xA0|\xE2\x80[\x80-\x8B\xAF]|\xE2\x81[\x9F\xA0]|\xE3\x80\x80|\xEF\xBB\xBF

/* The blocks of Unicode that hold letters, without × ÷ ˣ ᵀ; tokens_add_name looks closer. */
two_bytes   "µ"|\xC3[\x80-\x96\x98-\xB6\xB8-\xBF]|[\xC4-\xCA\xCC-\xDF]{tail}
three_bytes [\xE0\xE4-\xED]{tail}{2}|\xE1[\x80-\xB4\xB6-\xBF]{tail}|\xE1\xB5[\xA2-\xAA]|\xE2[\x82\x84]{tail}|\xE3[\x81-\xBF]{tail}
letter      [A-Za-z_]|{two_bytes}|{three_bytes}|\xF0{tail}{3}
name        {letter}({letter}|[0-9])*

exponent    [eE][-+]?[0-9]+
raised      "⁰"|"¹"|"²"|"³"|"⁴"|"⁵"|"⁶"|"⁷"|"⁸"|"⁹"
escape      \\[^\n]

%%

{space}+|"#".*                          yyextra->spaced = true;
\n                                      tokens_break_line(yyextra);
"\\"                                    yyextra->joining = BACKSLASH;

[0-9]+/".."                             tokens_add_number(yyextra);
([0-9]+"."?[0-9]*|"."[0-9]+){exponent}? tokens_add_number(yyextra);
"⁻"?({raised}+|"ⁿ"|"ˣ")                 tokens_add_exponent(yyextra);

\"([^"\\\n]|{escape})*\"                |
"“"([^\xE2\\\n]|\xE2[^\x80]|\xE2\x80[^\x9D]|{escape})*"”" tokens_add_text(yyextra);
\"|"“"                                  tokens_refuse_open_text(yyextra);

"and"                                   ADD(AND);
"or"                                    ADD(OR);
"not"                                   ADD(NOT);
"if"                                    ADD(IF);
"then"                                  ADD(THEN);
"else"                                  ADD(ELSE);
"for"                                   ADD(FOR);
"in"|"∈"                                ADD(IN);
"while"                                 ADD(WHILE);

"π"/[A-Za-z][A-Za-z0-9_]*               ADD(NAME)->name = NAME("pi");
"π"                                     ADD(NAME)->name = NAME("pi");
"∞"                                     ADD(NAME)->name = NAME("inf");
"√"                                     ADD(NAME)->name = NAME("sqrt");
{name}                                  tokens_add_name(yyextra);
"."{name}                               ADD(FIELD)->name = name_of_length(yytext + 1, (size_t)yyleng - 1);

"+"                                     ADD(PLUS);
"-"|"−"|"–"                             ADD(MINUS);
"*"|"×"|"·"|"⋅"|"∙"|"∗"                 ADD(TIMES)->oper = OPER_MULTIPLY;
"/"|"÷"|"∕"|"⁄"                         ADD(TIMES)->oper = OPER_DIVIDE;
"@"                                     ADD(TIMES)->oper = OPER_MATMUL;
"^"|"**"                                ADD(POWER);
"'"|"′"|"’"|"ᵀ"                         ADD(PRIME);
"″"                                     ADD(PRIME); ADD(PRIME);
"‴"                                     ADD(PRIME); ADD(PRIME); ADD(PRIME);
"∂"                                     ADD(PARTIAL);
"∇"                                     ADD(NABLA);

"<"                                     ADD(RELATION)->oper = OPER_LESS;
"<="|"≤"|"⩽"                            ADD(RELATION)->oper = OPER_AT_MOST;
">"                                     ADD(RELATION)->oper = OPER_GREATER;
">="|"≥"|"⩾"                            ADD(RELATION)->oper = OPER_AT_LEAST;
"=="                                    ADD(RELATION)->oper = OPER_EQUAL;
"!="|"≠"                                ADD(RELATION)->oper = OPER_UNEQUAL;

"="                                     ADD(EQUALS);
"+="                                    ADD(UPDATE)->oper = OPER_ADD;
"-="|"−="                               ADD(UPDATE)->oper = OPER_SUBTRACT;
"*="                                    ADD(UPDATE)->oper = OPER_MULTIPLY;
"/="                                    ADD(UPDATE)->oper = OPER_DIVIDE;

".."                                    ADD(DOTS);
"->"|"→"|"↦"                            ADD(ARROW);
"~"|"∼"                                 ADD(TILDE);
":"                                     ADD(COLON);
","                                     ADD(COMMA);
";"                                     ADD(SEMICOLON);

"("                                     tokens_open(yyextra, TOKEN_ROUND);
"["                                     tokens_open(yyextra, TOKEN_SQUARE);
"{"                                     tokens_open(yyextra, TOKEN_CURLY);
")"                                     tokens_close(yyextra, TOKEN_ROUND_END, TOKEN_ROUND);
"]"                                     tokens_close(yyextra, TOKEN_SQUARE_END, TOKEN_SQUARE);
"}"                                     tokens_close(yyextra, TOKEN_CURLY_END, TOKEN_CURLY);

    /* Habits from other languages. */
"&"|"&&"                                REFUSE("write `and`");
"||"|"‖"                                REFUSE("write `a or b`, or `norm(x)` for a length");
"|"                                     REFUSE("write `abs(x)` for a size, or `a or b`");
"!"                                     REFUSE("write `not a`, or `gamma(n + 1)` for a factorial");
"%"                                     REFUSE("write `mod(a, b)` for a remainder; a comment starts with `#`");
"//"                                    REFUSE("write `floor(a/b)` for a whole quotient; a comment starts with `#`");
".*"|"./"|".^"                          REFUSE("leave out the dot: `*`, `/` and `^` work per element");
":="                                    REFUSE("write `=`");
"=>"                                    REFUSE("write `>=` to compare, or `x -> E` for a function");
"=<"                                    REFUSE("write `<=`");
"<>"|"~="                               REFUSE("write `!=`");
"..."|"…"                               REFUSE("a range has two dots: `1..5`");
"s.t."                                  REFUSE("write `subject to`");
[0-9]+("_"[0-9]+)+                      REFUSE("write the digits together, or with an exponent: `1000000` or `1e6`");
"$"                                     REFUSE("a column is `d.name`");
"∑"                                     REFUSE("write `sum(E for i in 1..n)`");
{character}|.                           REFUSE(nullptr);

%%

void scanner_run(Tokens *tokens) {
    yyscan_t scanner;
    if (yylex_init_extra(tokens, &scanner) != 0) {
        g_error("out of memory");
    }
    yy_scan_bytes(tokens->script->source.text, (int)tokens->script->source.length, scanner);
    yylex(scanner);
    yylex_destroy(scanner);
}
