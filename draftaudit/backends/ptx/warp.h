/* What a kernel that came from PTX needs at run time. It follows the native backend's headers, and the
   definitions that translate.py writes for the kernel. `m` is the mask of the lanes that are running. */

typedef uint8_t u8;
typedef uint16_t u16;
typedef __int128 i128;
typedef unsigned __int128 u128;

#define OUT_OF_LINE __attribute__((noinline, unused)) static
#define ALIGNED __attribute__((aligned(64)))
#define ALL_LANES for (int l = 0; l < 32; l++)
#define EACH_OF(mask) for (u32 left = mask, l; left && (l = __builtin_ctz(left), 1); left &= left - 1)

/* Why a launch stops. cpu.py has the same list. */
enum { READS, WRITES, MISALIGNED, FOLLOWS, WRITES_CONSTANT, ASSERTS, ENDLESS, STUCK, REASONS };
#define STOP(reason, site, address) stop((site) * REASONS + (reason), address)

/* Arithmetic */

#define FLOATS(T, U) \
  INLINE T AS_##T(U bits) { return REINTERPRET(T, bits); } \
  INLINE U BITS_##T(T x) { return REINTERPRET(U, x); } \
  INLINE T LEAST_##T(T a, T b) { \
    U chosen = (a < b) | (b != b) ? BITS_##T(a) : BITS_##T(b); \
    return AS_##T(chosen | (BITS_##T(a) & -(U)(a == b))); /* -0 is less than 0 */ \
  } \
  INLINE T GREATEST_##T(T a, T b) { return -LEAST_##T(-a, -b); }
FLOATS(f32, u32) FLOATS(f64, u64)

INLINE u32 FLUSHED_f32(u32 bits) { return bits & 0x7F800000 ? bits : bits & 0x80000000; }
INLINE u64 FLUSHED_f64(u64 bits) { return bits & 0x7FFull << 52 ? bits : bits & 1ull << 63; }
INLINE f64 SATURATED(f64 x) { return x > 1 ? 1 : x > 0 ? x : 0; }

/* a * b + c, rounded down (-1), to zero (0) or up (1). The product is exact, and `lost` is the sum's error. */
OUT_OF_LINE f32 DIRECTED(f32 a, f32 b, f32 c, int direction) {
  f64 product = (f64)a * b, sum = product + c, part = sum - product;
  f64 lost = (product - (sum - part)) + (c - part);
  f32 near = sum;
  f64 rest = (sum - near) + lost;
  if (sum == 0 && direction < 0) return -(-product - c);
  if (!direction) direction = sum > 0 ? -1 : 1;
  return rest * direction > 0 ? __builtin_nextafterf(near, direction * INFINITE) : near;
}

INLINE i32 TOP_BIT(u64 x) { return x ? 63 - __builtin_clzll(x) : -1; }
INLINE u64 LOW_BITS(u32 count) { return count < 64 ? (1ull << count) - 1 : -1; }

OUT_OF_LINE u64 REVERSED(u64 x) {
  u64 result = 0;
  for (int bit = 0; bit < 64; bit++) result |= (x >> bit & 1) << (63 - bit);
  return result;
}

OUT_OF_LINE u64 FIELD(u64 x, u8 start, u8 length, u32 bits, int is_signed) {
  u32 end = start + length < bits ? start + length : bits;
  u64 mask = start < bits ? LOW_BITS(end - start) : 0;
  return (x >> (start & 63) & mask) | (is_signed && length && x >> (end - 1) & 1 ? ~mask : 0);
}

OUT_OF_LINE u64 WITH_FIELD(u64 field, u64 x, u8 start, u8 length) {
  return start < 64 ? x ^ ((x ^ field << start) & LOW_BITS(length) << start) : x;
}

OUT_OF_LINE u32 PERMUTED(u32 a, u32 b, u32 choices) {
  u32 result = 0;
  for (int place = 0; place < 4; place++, choices >>= 4) {
    i8 byte = ((u64)b << 32 | a) >> 8 * (choices & 7);
    result |= (u32)(u8)(choices & 8 ? byte >> 7 : byte) << 8 * place;
  }
  return result;
}

/* Memory. The top 16 bits of an address number its region, and the tensors come after these. */

enum { NOWHERE, REGION_param, REGION_const, REGION_shared, REGION_local, FIRST_TENSOR, MOST_REGIONS = 256 };
#define START(region) ((u64)(region) << 48 | 1ull << 40)
#define START_param START(REGION_param)
#define START_const START(REGION_const)
#define START_shared START(REGION_shared)
#define START_local START(REGION_local)
#define MOST_SHARED (228 << 10)
#define FRAME ((SIZE_local + 15) / 16 * 16)

static struct { u64 start, bytes; u8 *memory; } regions[MOST_REGIONS];
static ALIGNED u8 parameters[SIZE_param + 1], constants[] = CONSTANTS, shared[MOST_SHARED], locals[1024 * FRAME + 1];
static struct { u32 block[3], grid[3]; } shape;

/* What lanes hand to the functions below, and what they get back. */
static ALIGNED u64 AT[32];
static ALIGNED u32 IN[8][32], OUT[8][32], ACTIVE[32];

#define PARAMETER(T, address) ({ T value; __builtin_memcpy(&value, parameters + (address - START_param), sizeof value); value; })

__attribute__((noreturn, noinline, cold)) static void refuse(u64 address, u64 size, int writes, int site) {
  u64 region = address >> 48;
  if (region == NOWHERE && address >> 32) STOP(FOLLOWS, site, address);
  if (writes && (region == REGION_param || region == REGION_const)) STOP(WRITES_CONSTANT, site, address);
  STOP(address % size ? MISALIGNED : writes ? WRITES : READS, site, address);
}

INLINE u8 *reach(u64 address, u64 size, int writes, int site, u32 lane) {
  u8 region = address >> 48;
  u64 offset = address - regions[region].start, bytes = regions[region].bytes;
  if (!LIKELY(offset < bytes && offset + size <= bytes && address % size == 0 && !(writes && region <= REGION_const)))
    refuse(address, size, writes, site);
  return regions[region].memory + offset + (FRAME && region == REGION_local ? lane * FRAME : 0);
}

/* Tell the watcher of races about an access to a tensor. `stored` is null for a read. */
OUT_OF_LINE void watch(u64 address, u64 size, int site, const void *stored) {
  if (address >> 48 >= FIRST_TENSOR)
    launch.watcher->note(launch.watcher, launch.program, site, address & LOW_BITS(48), size, stored);
}

OUT_OF_LINE void watch_lanes(u32 m, u64 size, int site, int writes) {
  EACH_OF(m) {
    u32 words[8];
    for (int word = 0; word < 8; word++) words[word] = IN[word][l];
    watch(AT[l], size, site, writes ? words : 0);
  }
}

#define LOAD(words, address, size, site) load_once_##size(words, address, site)
#define STORE(words, address, size, site) store_once_##size(words, address, site)
#define MOVES(size) \
  OUT_OF_LINE void load_once_##size(u32 *words, u64 address, int site) { \
    if (launch.watcher) watch(address, size, site, 0); \
    __builtin_memcpy(words, reach(address, size, 0, site, 0), size); \
  } \
  OUT_OF_LINE void store_once_##size(const u32 *words, u64 address, int site) { \
    if (launch.watcher) watch(address, size, site, words); \
    __builtin_memcpy(reach(address, size, 1, site, 0), words, size); \
  } \
  OUT_OF_LINE void load_lanes_##size(u32 m, int site) { \
    if (launch.watcher) watch_lanes(m, size, site, 0); \
    EACH_OF(m) { \
      const u8 *memory = reach(AT[l], size, 0, site, l); \
      _Pragma("GCC unroll 8") for (int at = 0; at < size; at += 4) \
        __builtin_memcpy(&OUT[at / 4][l], memory + at, size < 4 ? size : 4); \
    } \
  } \
  OUT_OF_LINE void store_lanes_##size(u32 m, int site) { \
    if (launch.watcher) watch_lanes(m, size, site, 1); \
    EACH_OF(m) { \
      u8 *memory = reach(AT[l], size, 1, site, l); \
      _Pragma("GCC unroll 8") for (int at = 0; at < size; at += 4) \
        __builtin_memcpy(memory + at, &IN[at / 4][l], size < 4 ? size : 4); \
    } \
  }
MOVES(1) MOVES(2) MOVES(4) MOVES(8) MOVES(16) MOVES(32)

#define COMBINE_add(a, b) (a + b)
/* Adding float32 atomically flushes subnormals in global memory, and not in shared memory. */
#define COMBINE_add_f32(a, b) (AT[l] >> 48 == REGION_shared ? a + b : flush_f32(flush_f32(a) + flush_f32(b)))
#define COMBINE_min(a, b) (a < b ? a : b)
#define COMBINE_max(a, b) (a > b ? a : b)
#define COMBINE_and(a, b) (a & b)
#define COMBINE_or(a, b) (a | b)
#define COMBINE_xor(a, b) (a ^ b)
#define COMBINE_exch(a, b) (b)
#define COMBINE_inc(a, b) (a >= b ? 0 : a + 1)
#define COMBINE_dec(a, b) (a == 0 || a > b ? b : a - 1)
#define COMBINE_cas(a, b) (a == b ? OPERAND(__typeof__(a), sizeof a / 4) : a)
#define OPERAND(T, word) (((union { u32 words[2]; T value; }){{IN[word][l], IN[word + 1][l]}}).value)
#define ATOMIC(T, operation, m, site) \
  EACH_OF(m) { \
    u8 *memory = reach(AT[l], sizeof(T), 1, site, l); \
    union { u32 words[2]; T value; } old = {0}; \
    __builtin_memcpy(&old, memory, sizeof(T)); \
    T operand = OPERAND(T, 0), new = COMBINE_##operation(old.value, operand); \
    if (launch.watcher) watch(AT[l], sizeof(T), site, 0), watch(AT[l], sizeof(T), site, &new); \
    __builtin_memcpy(memory, &new, sizeof new); \
    OUT[0][l] = old.words[0], OUT[1][l] = old.words[1]; \
  }

/* Across a warp. IN[0] has the lanes that each lane names as taking part. */

OUT_OF_LINE u32 lanes_where(const u32 *flags) {
  u32 lanes = 0;
  for (u32 l = 0; l < 32; l++) lanes |= (u32)(flags[l] != 0) << l;
  return lanes;
}

OUT_OF_LINE void require_members(u32 m, u32 live, int site) {
  if (m != live) EACH_OF(m) if (IN[0][l] & live & ~m) STOP(STUCK, site, 0);
}

OUT_OF_LINE void shuffle(void) {
  _Pragma("GCC unroll 32") for (int l = 0; l < 32; l++) OUT[0][l] = IN[1][IN[2][l]];
}

OUT_OF_LINE void active_lanes(u32 m) { ALL_LANES OUT[0][l] = m; }

OUT_OF_LINE void ballot(u32 m) {
  u32 votes = lanes_where(IN[1]);
  ALL_LANES OUT[1][l] = IN[0][l] & m, OUT[0][l] = votes & OUT[1][l];
}

#define REDUCE(T, operation, m) \
  for (u32 rest = m, group; rest; rest &= ~group) { \
    u32 first = __builtin_ctz(rest); \
    T total = IN[1][first]; \
    group = (IN[0][first] & rest) | 1u << first; \
    EACH_OF(group & (group - 1)) total = COMBINE_##operation(total, (T)IN[1][l]); \
    EACH_OF(group) OUT[0][l] = total; \
  }

/* Across a block. Votes are cast before a barrier, and can be read until the next one. */

static struct Votes { u32 ayes, all; } votes_cast, votes_counted;

OUT_OF_LINE void cast_votes(u32 m) {
  votes_cast.ayes += __builtin_popcount(lanes_where(IN[0]) & m), votes_cast.all += __builtin_popcount(m);
}

OUT_OF_LINE void count_votes(void) { ALL_LANES OUT[0][l] = votes_counted.ayes, OUT[1][l] = votes_counted.all; }

/* The trace. The words are the one drawn, then Philox's counter and key. */

OUT_OF_LINE u32 tap_word(u64 number, const u32 *words) {
  if (!launch.trace) return words[0];
  u64 record[] = {number, words[0], words[1], words[2], words[3], words[4], words[5], words[6]};
  return tap(0, record, 8, (const u64[]){0, UINT32_MAX, UINT32_MAX}, 1);
}

OUT_OF_LINE void tap_lanes(u64 number, u32 m) {
  EACH_OF(m) OUT[0][l] = tap_word(number, (u32[]){IN[0][l], IN[1][l], IN[2][l], IN[3][l], IN[4][l], IN[5][l], IN[6][l]});
}

/* Control. Blocks are known here by rank: the order in which waiting lanes get their turn. */

typedef struct ALIGNED {
  u32 thread[3][32];
  REGISTERS
  u32 live, rank;
} Warp;

#define MOST_TURNS (1 << 24) /* of loops, in all the warps of one block */
static u32 waiting[BLOCKS], turns_left, active_mask;
static i32 *blocks_reached;
static u64 occupied[BLOCKS / 64 + 1];

INLINE void wait_at(u32 rank, u32 lanes) { waiting[rank] |= lanes, occupied[rank / 64] |= 1ull << rank % 64; }

OUT_OF_LINE void activate(u32 m) {
  active_mask = m;
  for (u32 l = 0; l < 32; l++) ACTIVE[l] = -(m >> l & 1);
}

INLINE u32 next_rank(void) {
  u32 word = 0;
  while (!occupied[word]) word++;
  u32 bit = __builtin_ctzll(occupied[word]);
  occupied[word] &= occupied[word] - 1;
  return 64 * word + bit;
}

#define RUN_WARP static void run_warp(Warp *restrict w)
#define BEGIN_WARP \
  u32 m = w->live, rank = w->rank, taken, holds; \
  goto resume; \
  choose: \
  if (!w->live) return; \
  rank = next_rank(), m = waiting[rank], waiting[rank] = 0; \
  if (rank >= FIRST_JOINT_RANK && m != w->live) STOP(STUCK, 0, 0); \
  resume: \
  if (m != active_mask) activate(m); \
  RESUME
#define SET_ACTIVE(old, new) old ^= (old ^ new) & (i32)ACTIVE[l]
#define JUMP(label, to) \
  if (taken == w->live) goto label; \
  if (taken) wait_at(to, taken), m &= ~taken
#define LEAVE if (taken) { w->live &= ~taken, m &= ~taken; activate(m); }
#define TRAP(site) if (taken) STOP(ASSERTS, site, 0)
#define GO_ON(to) if (m != w->live || !m) { if (m) wait_at(to, m); goto choose; }
#define BARRIER(to) w->rank = to; return
#define COUNT_TURN(site) if (!LIKELY(--turns_left)) STOP(ENDLESS, site, 0)

RUN_WARP;

/* The arguments are the kernel's parameters, the block's shape with its dynamic shared bytes, and the tensors. */
RUN_GRID {
  static Warp warps[32];
  const u32 *block = (const u32 *)given[1].integer;
  const u32 threads = block[0] * block[1] * block[2], count = (threads + 31) / 32;
  const i32 size_x = size[0], size_y = size[1], size_z = size[2];
  __builtin_memcpy(parameters, (const void *)given[0].integer, SIZE_param);
  blocks_reached = reached;
  __builtin_memset(regions, 0, sizeof regions);
  __builtin_memset(waiting, 0, sizeof waiting);
  __builtin_memset(occupied, 0, sizeof occupied);
  for (int axis = 0; axis < 3; axis++) shape.block[axis] = block[axis], shape.grid[axis] = size[axis];
#define REGION(number, start, bytes, memory) regions[number] = (__typeof__(regions[0])){start, bytes, memory}
  REGION(REGION_param, START_param, SIZE_param, parameters);
  REGION(REGION_const, START_const, SIZE_const, constants);
  REGION(REGION_shared, START_shared, SIZE_shared + block[3], shared);
  for (u64 at = 2, number = FIRST_TENSOR; at < launch.count; at++, number++)
    REGION(number, number << 48 | given[at].integer, given[at].bytes, (u8 *)given[at].integer);
  for (u32 thread = 0; thread < 32 * count; thread++)
    for (u32 axis = 0, rest = thread; axis < 3; rest /= block[axis++])
      warps[thread / 32].thread[axis][thread % 32] = rest % block[axis];

  FOR_EACH_PROGRAM {
    /* A GPU leaves whatever was there. This reads as NaN or as a huge number, and is the same in every run. */
    __builtin_memset(shared, 0xFF, regions[REGION_shared].bytes);
    turns_left = MOST_TURNS;
    for (u32 at = 0; at < count; at++) warps[at].live = LOW_BITS(threads - 32 * at), warps[at].rank = FIRST_RANK;
    for (u32 live = 1; live;) {
      live = 0, votes_counted = votes_cast, votes_cast = (struct Votes){0};
      for (u32 at = 0; at < count; at++) {
        if (!warps[at].live) continue;
        REGION(REGION_local, START_local, SIZE_local, locals + 32 * at * FRAME);
        run_warp(&warps[at]);
        live |= warps[at].live;
      }
    }
  }
}
