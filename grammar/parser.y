// Tokens to tree. src/syntax/filter.c pushes the tokens, and has settled whatever depends on spaces, line breaks or
// the open command: it marks factors side by side, brackets that touch, and the end of each command and statement.

%require "3.8"
%expect 0

%define api.prefix {grammar_}
%define api.pure full
%define api.push-pull push
%define api.token.prefix {TOKEN_}
%define api.token.raw
%define api.value.type union
%define api.location.type {Span}
%define parse.error custom
%define parse.lac full
%locations
%parse-param {Builder *b}

%code requires {
#include "syntax/build.h"
}

%code provides {
// The kinds of token that the parser could take next.
TokenSet grammar_expected(grammar_pstate *parser);
}

%code {
#define YYLLOC_DEFAULT(span, parts, count) \
    ((span) = (count) ? span_join(YYRHSLOC(parts, 1), YYRHSLOC(parts, count)) : YYRHSLOC(parts, 0))
#define YYMAXDEPTH 100000

// For the builders that may refuse what was written.
#define TRY(result) \
    if (!(result)) { \
        YYABORT; \
    }

static void grammar_error(const Span *span, Builder *b, const char *message);
}

%token <const Token *>
    NUMBER TEXT NAME
    FIELD      // .name
    LABEL      // name =
    DERIVATIVE // d/dx
    TIMES      // * / @
    RELATION   // < <= > >= == !=
    UPDATE     // += -= *= /=
    COMMAND CLAUSE UNIT
    BARE_CLAUSE // one that may stand alone

%token
    PLUS "+" MINUS "-" POWER "^" PRIME "'" DOTS ".." ARROW "->" EQUALS "=" TILDE "~" COLON ":" COMMA "," SEMICOLON ";"
    ROUND "(" ROUND_END ")" SQUARE "[" SQUARE_END "]" CURLY "{" CURLY_END "}"
    AND "and" OR "or" NOT "not" IF "if" THEN "then" ELSE "else" FOR "for" IN "in" WHILE "while"
    AT "at" IMPORT "import" OPTIMIZER "optimizer" STATE "state"
    CALL           // a ( after a function
    INDEX          // a [ that touches a value
    BESIDE         // stands between factors side by side
    EXPONENT_MINUS // a - after ^
    FILTER         // the `if` of a comprehension
    OTHERWISE      // the `else` after a body
    END            // of a command or a point
    PARTIAL NABLA  // ∂ and ∇, which only the filter sees

%type <Ast *> statements statement body branch expr subjects subject command
%type <Ast *> items item_list item indices index comprehension range settings setting

// From loosest to tightest.
%precedence "at"
%precedence "->" "else"
%left "or"
%left "and"
%precedence "not"
%left RELATION
%precedence DERIVATIVE
%nonassoc ".."
%left "+" "-"
%left TIMES
%precedence SIGN
%left BESIDE
%right "^" EXPONENT_MINUS
%precedence CALL INDEX FIELD "'"

%%

script:
  statements                            { b->script->root = $1; }
;

statements:
  %empty                                { $$ = build(b, AST_BODY, (Span){&b->script->source, 0, 0}); }
| statements statement ";"              { $$ = build_add(b, $1, $2); }
;

statement:
  expr
| expr "=" expr                         { TRY($$ = build_assignment(b, $1, OPER_NONE, @2, $3)); }
| expr UPDATE expr                      { TRY($$ = build_assignment(b, $1, $2->oper, @2, $3)); }
| "for" range body                      { $$ = build_pair(b, AST_FOR, @$, @1, $2, $3); }
| "while" expr body                     { $$ = build_pair(b, AST_WHILE, @$, @1, $2, $3); }
| "import" expr                         { $$ = build_over(b, AST_IMPORT, @$, @1, $2); }
| "state" settings END                  { TRY($$ = build_state(b, @$, $2)); }
| "optimizer" NAME body                 { TRY($$ = build_function(b, AST_OPTIMIZER, @$, $2->name, nullptr, $3)); }
| "optimizer" NAME CALL items ")" body  { TRY($$ = build_function(b, AST_OPTIMIZER, @$, $2->name, $4, $6)); }
;

body:
  "{" statements "}"                    { $$ = build_as($2, AST_BODY, @$); }
;

branch:
  "if" expr body                        { $$ = build_pair(b, AST_IF, @$, @1, $2, $3); }
| "if" expr body OTHERWISE body         { $$ = build_add(b, build_pair(b, AST_IF, @$, @1, $2, $3), $5); }
| "if" expr body OTHERWISE branch       { $$ = build_add(b, build_pair(b, AST_IF, @$, @1, $2, $3),
                                                         build_over(b, AST_BODY, @5, @5, $5)); }
;

expr:
  NUMBER                                { $$ = build(b, AST_NUMBER, @1); $$->number = $1->number; }
| TEXT                                  { $$ = build(b, AST_TEXT, @1); $$->text = $1->text; }
| NAME                                  { $$ = build_name(b, $1); }
| "(" items ")"                         { TRY($$ = build_group(b, @$, $2)); }
| "(" comprehension ")"                 { $$ = build_as($2, AST_COMPREHENSION, @$); }
| "[" items "]"                         { $$ = build_as($2, AST_LIST, @$); }
| "[" comprehension "]"                 { $$ = build_as($2, AST_COMPREHENSION, @$); }
| body                                  { $$ = build_as($1, AST_BLOCK, @$); }
| branch
| command END                           { TRY($$ = build_command_end(b, $1)); }

| expr CALL items ")"                   { TRY($$ = build_call(b, @$, $1, $3)); }
| expr CALL comprehension ")"           { TRY($$ = build_call(b, @$, $1, build_over(b, AST_LIST, @3, @3, $3))); }
| expr INDEX indices "]"                { $$ = build_postfix(b, AST_INDEX, @$, @$, $1, $3); }
| expr FIELD                            { $$ = build_field(b, @$, $1, $2); }
| expr "'"                              { TRY($$ = build_prime(b, @$, @2, $1)); }

| expr "^" expr                         { TRY($$ = build_binary(b, $1, OPER_POWER, @2, $3)); }
| EXPONENT_MINUS expr                   { $$ = build_unary(b, OPER_NEGATE, @1, $2); }
| expr BESIDE expr                      { TRY($$ = build_binary(b, $1, OPER_SIDE_BY_SIDE, @$, $3)); }
| "-" expr %prec SIGN                   { $$ = build_unary(b, OPER_NEGATE, @1, $2); }
| "+" expr %prec SIGN                   { $$ = $2; }
| expr TIMES expr                       { TRY($$ = build_binary(b, $1, $2->oper, @2, $3)); }
| expr "+" expr                         { TRY($$ = build_binary(b, $1, OPER_ADD, @2, $3)); }
| expr "-" expr                         { TRY($$ = build_binary(b, $1, OPER_SUBTRACT, @2, $3)); }
| expr ".." expr                        { $$ = build_pair(b, AST_RANGE, @$, @2, $1, $3); }
| DERIVATIVE expr                       { TRY($$ = build_derivative(b, $1, $2)); }
| expr RELATION expr                    { $$ = build_comparison(b, $1, $2->oper, @2, $3); }
| "not" expr                            { $$ = build_unary(b, OPER_NOT, @1, $2); }
| expr "and" expr                       { TRY($$ = build_binary(b, $1, OPER_AND, @2, $3)); }
| expr "or" expr                        { TRY($$ = build_binary(b, $1, OPER_OR, @2, $3)); }
| "if" expr "then" expr "else" expr     { $$ = build_add(b, build_pair(b, AST_IF, @$, @1, $2, $4), $6); }
| NAME "->" expr                        { TRY($$ = build_function(b, AST_FUNCTION, @$, nullptr,
                                                   build_over(b, AST_LIST, @1, @1, build_name(b, $1)), $3)); }
| "(" items ")" "->" expr               { TRY($$ = build_function(b, AST_FUNCTION, @$, nullptr, $2, $5)); }
| expr "at" item_list END               { TRY(check_point(b->diag, $3)); $$ = build_postfix(b, AST_AT, @$, @2, $1, $3); }
;

items:
  %empty                                { $$ = build(b, AST_LIST, @$); }
| item_list
| item_list ","                         { $$ = $1; $$->span = @$; }
;

item_list:
  item                                  { $$ = build_over(b, AST_LIST, @$, @$, $1); }
| item_list "," item                    { $$ = build_add(b, $1, $3); }
;

item:
  expr
| LABEL expr                            { $$ = build_named(b, AST_NAMED, $1, $2); }
;

indices:
  index                                 { $$ = build_over(b, AST_LIST, @$, @$, $1); }
| indices "," index                     { $$ = build_add(b, $1, $3); }
;

index:
  expr
| ":"                                   { $$ = build(b, AST_ALL, @1); }
;

comprehension:
  expr "for" range                      { $$ = build_pair(b, AST_COMPREHENSION, @$, @2, $1, $3); }
| comprehension "for" range             { $$ = build_add(b, $1, $3); }
| comprehension "," range               { $$ = build_add(b, $1, $3); }
| comprehension FILTER expr             { $$ = build_add(b, $1, $3); }
;

range:
  NAME "in" expr                        { $$ = build_named(b, AST_IN, $1, $3); }
;

// Which clauses a command takes, and what each holds, stands in src/syntax/words.c.
command:
  COMMAND subjects                      { TRY($$ = build_command(b, $1, $2)); }
| command BARE_CLAUSE                   { TRY($$ = build_clause(b, $1, $2, nullptr, nullptr)); }
| command BARE_CLAUSE settings          { TRY($$ = build_clause(b, $1, $2, $3, nullptr)); }
| command CLAUSE settings               { TRY($$ = build_clause(b, $1, $2, $3, nullptr)); }
| command CLAUSE settings UNIT          { TRY($$ = build_clause(b, $1, $2, $3, $4)); }
;

subjects:
  subject                               { $$ = build_over(b, AST_LIST, @$, @$, $1); }
| subjects "," subject                  { $$ = build_add(b, $1, $3); }
;

subject:
  expr
| expr "=" expr                         { $$ = build_pair(b, AST_EQUATION, @$, @2, $1, $3); }
| expr "~" expr                         { $$ = build_pair(b, AST_MODEL, @$, @2, $1, $3); }
;

settings:
  setting                               { $$ = build_over(b, AST_LIST, @$, @$, $1); }
| settings "," setting                  { $$ = build_add(b, $1, $3); }
;

setting:
  item
| range
;

%%

static TokenSet set_of(const yysymbol_kind_t *kinds, int count) {
    static_assert(YYNTOKENS <= 64);
    TokenSet set = 0;
    for (int k = 0; k < count; k++) {
        set |= TOKEN_SET(kinds[k]);
    }
    return set;
}

TokenSet grammar_expected(grammar_pstate *parser) {
    yysymbol_kind_t kinds[YYNTOKENS];
    return set_of(kinds, yypstate_expected_tokens(parser, kinds, YYNTOKENS));
}

// src/syntax/complain.c words the error, from what was typed and what could have come.
static int yyreport_syntax_error(const yypcontext_t *context, Builder *b) {
    yysymbol_kind_t kinds[YYNTOKENS];
    b->expected = set_of(kinds, yypcontext_expected_tokens(context, kinds, YYNTOKENS));
    return 0;
}

// Bison calls this only when its stack is full.
static void grammar_error(const Span *span, Builder *b, const char *) {
    diag_set(b->diag, *span, "this expression is nested too deeply");
    diag_mend(b->diag, "give its parts names of their own");
}
