#include "base/arena.h"

#include <stdckdint.h>
#include <stddef.h>
#include <string.h>

constexpr size_t FIRST_BLOCK = 4000;
constexpr size_t LARGEST_BLOCK = 1 << 20;
constexpr size_t ALIGNMENT = alignof(max_align_t);

struct ArenaBlock {
    ArenaBlock *previous;
    size_t capacity;
    alignas(max_align_t) char bytes[];
};

static void *take(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (ckd_mul(&bytes, count, size) || bytes > G_MAXSSIZE / 2) {
        g_error("arena request overflows");
    }
    bytes = (bytes + ALIGNMENT - 1) & ~(ALIGNMENT - 1);
    if (!arena->block || bytes > arena->block->capacity - arena->used) {
        size_t usual = arena->block ? MIN(2 * arena->block->capacity, LARGEST_BLOCK) : FIRST_BLOCK;
        size_t capacity = MAX(usual, bytes);
        ArenaBlock *block = g_malloc(sizeof *block + capacity);
        block->previous = arena->block;
        block->capacity = capacity;
        *arena = (Arena){.block = block};
    }
    void *memory = arena->block->bytes + arena->used;
    arena->used += bytes;
    return memory;
}

void *arena_array(Arena *arena, size_t count, size_t size) {
    return memset(take(arena, count, size), 0, count * size);
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
    void *copy = take(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_copy(arena, text, strlen(text) + 1, 1);
}

void arena_release(Arena *arena, Arena mark) {
    while (arena->block != mark.block) {
        ArenaBlock *previous = arena->block->previous;
        g_free(arena->block);
        arena->block = previous;
    }
    arena->used = mark.used;
}

void arena_clear(Arena *arena) {
    arena_release(arena, (Arena){});
}
