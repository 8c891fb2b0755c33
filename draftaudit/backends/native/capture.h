/* Captures the words of a whole batch. Each tap has a matrix of uniforms, with a row for each program_id(0).
   A cell gets its word only if this is the first time that the word's key is drawn, at any tap.
   capture.py has the same structures. */

#define NOT_DRAWN -1.0
#define DRAWN_BEFORE -2.0
#define MOST_PAGES (1 << 22)

/* Keys that differ only in the low six bits of their counter share a page, which has a bit for each. */
typedef struct { u64 name, drawn; } Page;

typedef struct {
  Page *pages; /* A hash table. */
  i64 capacity, used;
  i64 counter[2]; /* For each generator, which part of a key is its counter. */
} Keys;

typedef struct {
  Keys *keys;
  struct { f64 *cells; i64 columns; } matrices[];
} Capture;

INLINE Page *place_of(Page *pages, i64 capacity, u64 name) {
  u64 at = name >> 32;
  while (pages[at &= capacity - 1].name && pages[at].name != name) at++;
  return pages + at;
}

__attribute__((noinline, cold, unused)) static int grow(Keys *keys) {
  i64 capacity = keys->capacity ? 4 * keys->capacity : 1 << 12;
  Page *pages = capacity <= MOST_PAGES ? __builtin_calloc(capacity, sizeof *pages) : 0;
  if (!pages) return 0;
  for (Page *page = keys->pages; page < keys->pages + keys->capacity; page++)
    if (page->name) *place_of(pages, capacity, page->name) = *page;
  __builtin_free(keys->pages);
  keys->pages = pages, keys->capacity = capacity;
  return 1;
}

/* Notes the keys of `count` lanes from `lane` on, which count up within one page. Returns a bit for each that
   was drawn before. If the table is full, or two pages have one name, new keys pass for old: never the reverse. */
INLINE u64 note(Keys *keys, u64 name, const u32v *key, i64 parts, i64 counter, i64 lane, i64 count) {
  if (2 * keys->used >= keys->capacity && !grow(keys)) return -1;
  name = ~name << 32;
  for (i64 part = 0; part < parts; part++) {
    name = (name ^ key[part][lane] >> (part == counter ? 6 : 0)) * 0x9E3779B97F4A7C15ull;
    name ^= name >> 29;
  }
  name = name * 0xBF58476D1CE4E5B9ull | 1;
  Page *page = place_of(keys->pages, keys->capacity, name);
  u64 first = counter < parts ? key[counter][lane] % 64 : 0, before = page->drawn >> first;
  keys->used += !page->name;
  page->name = name, page->drawn |= ((1ull << count) - 1) << first;
  return before;
}

typedef struct { i64 number, generator, parts, spare, folded; u64 function; } CaptureSite;

/* `key` has the word's top 32 bits, or all of a word that is `spare` short of that, then
   the generator's inputs in parts of 32 bits. */
__attribute__((noinline, unused))
static void capture_words(Capture *capture, const CaptureSite *site, const u32v *key, i64 column, i64 count) {
  u32v words = *key++ << site->spare, strays = {0};
  i64 parts = site->parts, counter = capture->keys->counter[site->generator];
  u64 before = 0, scattered = counter >= parts || key[counter][0] % 64 + count > 64;
  if (count > 1) {
    for (i64 part = 0; part < parts; part++)
      strays |= key[part] - key[part][0] - (part == counter ? (u32v)lane_numbers(0) : (u32v){0});
    strays &= (u32v)(lane_numbers(0) < (i32)count);
    u64half any = (u64half)strays;
    scattered |= any[0] | any[1] | any[2] | any[3];
  }
  if (scattered)
    for (i64 lane = 0; lane < count; lane++)
      before |= (note(capture->keys, site->function, key, parts, counter, lane, 1) & 1) << lane;
  else
    before = note(capture->keys, site->function, key, parts, counter, 0, count);

  i64 columns = capture->matrices[site->number].columns;
  if (column >= columns || launch.program[2]) return;
  f64 *cells = capture->matrices[site->number].cells + launch.program[0] * columns + column;
  if (site->folded) words = (words ^ (u32v)((i32v)words >> 31)) << 1;
  f64v uniforms = __builtin_convertvector((i32v)(words ^ 1u << 31), f64v) * 0x1p-32 + 0.5;
  if (!(before & 0xFF) && count == LANES && column + LANES <= columns) {
    f64v old;
    __builtin_memcpy(&old, cells, sizeof old);
    old = select_f64v(eq_f64v(old, splat_f64(NOT_DRAWN)), uniforms, old);
    __builtin_memcpy(cells, &old, sizeof old);
    return;
  }
  for (i64 lane = 0; lane < min_i64(count, columns - column); lane++)
    if (cells[lane] == NOT_DRAWN) cells[lane] = before >> lane & 1 ? DRAWN_BEFORE - uniforms[lane] : uniforms[lane];
}

void free_keys(Keys *keys) { __builtin_free(keys->pages); }
