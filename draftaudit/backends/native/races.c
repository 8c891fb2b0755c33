/* Notes which program last wrote and read each element of a launch's tensors, and keeps the first conflict.
   races.py has the same structures. It is compiled once, and every kernel calls it through a pointer. */

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { ATOMIC = 1, ACQUIRES = 2 };
#define MOST_RELEASES 0x7FFE

/* `program` counts from 1. `releases` is how many atomic writes that program had made by then. */
typedef struct { uint64_t program : 30, site : 18, releases : 15, changed : 1; } Access;
typedef struct { Access write, read; } Cell;
typedef struct { uint32_t releases, has_acquired; } Clock;
typedef struct { uint64_t start, end, element_bits, first_cell; } Region;

typedef struct Watcher {
  void *note;
  const Region *regions;
  const uint8_t *sites; /* Whether each is ATOMIC, and whether it ACQUIRES. */
  int64_t region_count, cell_count, size[3], accesses;
  int64_t address, programs[2], sites_met[2], wrote[2]; /* The first conflict, if `address` isn't 0. */
  Cell *cells;
  Clock *clocks;
} Watcher;

static uint64_t bytes_needed(const Watcher *w) {
  return w->cell_count * sizeof(Cell) + (w->size[0] * w->size[1] * w->size[2] + 1) * sizeof(Clock);
}

/* The pages take memory only once they are touched. */
int begin(Watcher *w) {
  w->cells = mmap(0, bytes_needed(w), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  w->clocks = (Clock *)(w->cells + w->cell_count);
  return w->cells != MAP_FAILED;
}

void end(Watcher *w) { munmap(w->cells, bytes_needed(w)); }

/* Two programs are ordered if the first went on to an atomic write, and the second has used an atomic's result. */
static int is_ordered(const Watcher *w, Access earlier, Access now) {
  return !earlier.program || earlier.program == now.program ||
         (w->clocks[now.program].has_acquired && w->clocks[earlier.program].releases > earlier.releases);
}

static void require_order(Watcher *w, Access earlier, int earlier_wrote, Access now, int writes, uint64_t address) {
  if (w->address || is_ordered(w, earlier, now) || (w->sites[earlier.site] & w->sites[now.site] & ATOMIC)) return;
  w->address = address;
  w->programs[0] = earlier.program - 1, w->sites_met[0] = earlier.site, w->wrote[0] = earlier_wrote;
  w->programs[1] = now.program - 1, w->sites_met[1] = now.site, w->wrote[1] = writes;
}

/* A program's own atomic must not hide its plain access, with which other programs' atomics conflict. */
static int hides(const Watcher *w, Access earlier, Access now) {
  return earlier.program == now.program && w->sites[now.site] & ~w->sites[earlier.site] & ATOMIC;
}

static void note_write(Watcher *w, Cell *cell, Access now, int differs, uint64_t address) {
  if (differs) {
    require_order(w, cell->write, 1, now, 1, address);
    require_order(w, cell->read, cell->read.changed, now, 1, address);
  } else if (!is_ordered(w, cell->write, now) && is_ordered(w, cell->read, now)) {
    /* The stores are equal. The earlier one is kept in the reader's place, as it too rules out a change. */
    cell->read = cell->write, cell->read.changed = 1;
  }
  now.changed = differs | cell->write.changed;
  if (hides(w, cell->write, now)) cell->write.changed = now.changed;
  else cell->write = now;
}

static void note_read(Watcher *w, Cell *cell, Access now, uint64_t address) {
  if (cell->write.changed) require_order(w, cell->write, 1, now, 0, address);
  if (is_ordered(w, cell->read, now) && !hides(w, cell->read, now)) cell->read = now;
}

/* It is called before the access. `stored` has the bytes to be written, and is null for a read. */
void note(Watcher *w, const int32_t *program, int64_t site, uint64_t address, uint64_t bytes, const uint8_t *stored) {
  uint64_t number = (program[0] * w->size[1] + program[1]) * w->size[2] + program[2] + 1;
  Clock *clock = w->clocks + number;
  Access now = {number, site, clock->releases < MOST_RELEASES ? clock->releases : MOST_RELEASES};
  w->accesses++;
  for (const Region *region = w->regions; region < w->regions + w->region_count; region++) {
    if (address < region->start || address + bytes > region->end) continue;
    uint64_t step = bytes < 1u << region->element_bits ? bytes : 1u << region->element_bits;
    for (uint64_t at = address; at < address + bytes; at += step) {
      Cell *cell = w->cells + region->first_cell + ((at - region->start) >> region->element_bits);
      if (stored) note_write(w, cell, now, memcmp((void *)at, stored + (at - address), step) != 0, at);
      else note_read(w, cell, now, at);
    }
    break;
  }
  clock->releases += stored && w->sites[site] & ATOMIC;
  clock->has_acquired |= w->sites[site] & ACQUIRES;
}
