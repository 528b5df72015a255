// Memory that is given back all at once.
#pragma once

#include <glib.h>

typedef struct ArenaBlock ArenaBlock;

// Start from {}. A copy of the struct is a mark that arena_release goes back to.
typedef struct {
    ArenaBlock *block;
    size_t used;
} Arena;

// Zeroed, and aligned for any plain type.
[[gnu::returns_nonnull]] void *arena_array(Arena *arena, size_t count, size_t size);
[[gnu::returns_nonnull]] void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
[[gnu::format(printf, 2, 3)]] char *arena_printf(Arena *arena, const char *format, ...);
void arena_release(Arena *arena, Arena mark);
void arena_clear(Arena *arena);

#define ARENA_NEW(arena, Type, count) ((Type *)arena_array(arena, count, sizeof(Type)))

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arena, arena_clear)
