/* Captures the words of a whole batch. Each tap has a matrix of uniforms, with a row for each program_id(0).
   A cell gets its word only if this is the first time that the word's key is drawn, at any tap.
   capture.py has the same structures. */

#define NOT_DRAWN -1.0
#define DRAWN_BEFORE -2.0
#define MOST_BITS 22
#define QUEUE 16

/* Keys that differ only in the low six bits of their counter share a page, which has a bit for each. */
typedef struct { u64 name, drawn; } Page;

typedef struct {
  Page *pages; /* A hash table of 2 ** bits. */
  i64 bits, used;
  i64 counter[2]; /* For each generator, which part of a key is its counter. */
} Keys;

typedef struct {
  Keys *keys;
  struct { f64 *cells; i64 columns; } matrices[];
} Capture;

/* Words whose keys count up within one page. They wait in a queue, in their order, while it is fetched. */
typedef struct {
  u32v words;
  u64 name;
  f64 *cells;
  i32 first, count, kept;
} Run;
static struct { Run runs[QUEUE]; u64 entered, left; } queue;

INLINE Page *place_of(Page *pages, i64 bits, u64 name) {
  u64 at = name >> (64 - bits);
  while (pages[at].name && pages[at].name != name) at = (at + 1) & ((1 << bits) - 1);
  return pages + at;
}

__attribute__((noinline, unused)) static int grow(Keys *keys) {
  i64 bits = keys->pages ? keys->bits + 2 : 12;
  Page *pages = bits <= MOST_BITS ? __builtin_calloc(1 << bits, sizeof *pages) : 0;
  if (!pages) return 0;
  for (Page *page = keys->pages; page && page < keys->pages + (1 << keys->bits); page++)
    if (page->name) *place_of(pages, bits, page->name) = *page;
  __builtin_free(keys->pages);
  keys->pages = pages, keys->bits = bits;
  return 1;
}

/* If the table is full, or two pages have one name, new keys pass for old: never the reverse. */
__attribute__((noinline, unused)) static void settle_run(Keys *keys) {
  const Run *run = queue.runs + queue.left++ % QUEUE;
  u64 lanes = (1ull << run->count) - 1, before = lanes;
  if (keys->used < 3 * ((1 << keys->bits) / 4) || grow(keys)) {
    Page *page = place_of(keys->pages, keys->bits, run->name);
    before &= page->drawn >> run->first;
    keys->used += !page->name;
    page->name = run->name, page->drawn |= lanes << run->first;
  }
  f64 *cells = run->cells;
  if (run->kept == LANES && !before) {
    f64v old, uniforms = __builtin_convertvector((i32v)(run->words ^ 1u << 31), f64v) * 0x1p-32 + 0.5;
    __builtin_memcpy(&old, cells, sizeof old);
    old = select_f64v(eq_f64v(old, splat_f64(NOT_DRAWN)), uniforms, old);
    __builtin_memcpy(cells, &old, sizeof old);
    return;
  }
  for (i32 lane = 0; lane < run->kept; lane++) {
    f64 uniform = run->words[lane] * 0x1p-32;
    if (cells[lane] == NOT_DRAWN) cells[lane] = before >> lane & 1 ? DRAWN_BEFORE - uniform : uniform;
  }
}

typedef struct { i64 number, generator, parts, spare, folded; u64 function; } CaptureSite;

/* `key` has the word's top 32 bits, or all of a word that is `spare` short of that, and then the generator's
   inputs in parts of 32 bits. */
__attribute__((noinline, unused))
static void capture_words(Capture *capture, const CaptureSite *site, const u32v *key, i64 column, i64 count) {
  Keys *keys = capture->keys;
  u32v words = *key++ << site->spare, strays = {0};
  if (site->folded) words = (words ^ (u32v)((i32v)words >> 31)) << 1;
  i64 parts = site->parts, counter = keys->counter[site->generator];
  u64 scattered = counter >= parts || key[counter][0] % 64 + count > 64;
  if (count > 1) {
    for (i64 part = 0; part < parts; part++)
      strays |= key[part] - key[part][0] - (part == counter ? (u32v)lane_numbers(0) : (u32v){0});
    u64half any = (u64half)(strays & (u32v)(lane_numbers(0) < (i32)count));
    scattered |= any[0] | any[1] | any[2] | any[3];
  }

  i64 columns = capture->matrices[site->number].columns, length = scattered ? 1 : count;
  f64 *cells = capture->matrices[site->number].cells + launch.program[0] * columns + column;
  for (i64 lane = 0; lane < count; lane += length) {
    u64 name = ~site->function << 32;
    for (i64 part = 0; part < parts; part++) {
      name = (name ^ key[part][lane] >> (part == counter ? 6 : 0)) * 0x9E3779B97F4A7C15ull;
      name ^= name >> 29;
    }
    name = name * 0xBF58476D1CE4E5B9ull | 1;
    if (keys->pages) __builtin_prefetch(keys->pages + (name >> (64 - keys->bits)), 1);
    if (queue.entered - queue.left == QUEUE) settle_run(keys);
    Run *run = queue.runs + queue.entered++ % QUEUE;
    run->words = lane ? splat_u32(words[lane]) : words, run->name = name, run->cells = cells + lane;
    run->first = counter < parts ? key[counter][lane] % 64 : 0, run->count = length;
    run->kept = launch.program[2] ? 0 : max_i64(0, min_i64(length, columns - column - lane));
  }
}

/* After each launch. */
void settle_runs(Keys *keys) {
  while (queue.left < queue.entered) settle_run(keys);
}

void free_keys(Keys *keys) { __builtin_free(keys->pages); }
