/* What every kernel needs at run time: the entry point, checked memory accesses, and the trace of draws.
   program.py has the same structures. One launch runs at a time. */

#include <setjmp.h>

typedef struct {
  union { i64 integer; f64 real; };
  u64 bytes; /* How far a tensor reaches from its address; 0 for a scalar. */
} Argument;

typedef struct {
  i64 check, address, program[3];
} Stop;

typedef struct {
  i64 everything; /* Which of a tap's ends replaces every word, or -1. */
  i64 override_count;
  const u64 (*overrides)[3]; /* Generator, word and replacement. */
  i64 *allowance;             /* How many more words each tap may log. */
  u64 *log;
  i64 length, capacity; /* A length of -1 says that memory ran out. */
} Trace;

static struct {
  const Argument *arguments;
  i64 count;
  Stop *fault;
  Trace *trace;
  i32 program[3];
  jmp_buf exit;
} launch;

#define FOR_EACH(axis, place) \
  for (i32 program_##axis = 0; launch.program[place] = program_##axis, program_##axis < size_##axis; program_##axis++)
#define FOR_EACH_PROGRAM FOR_EACH(x, 0) FOR_EACH(y, 1) FOR_EACH(z, 2)

#define RUN_GRID \
  static void run_grid(const Argument *restrict given, const i32 *restrict size, i32 *restrict reached, \
                       void *capture)
__attribute__((noinline)) RUN_GRID;

/* Returns 1, with the fault filled in, if a check stopped the launch. `reached` has a flag for each mark.
   `capture` is null, or a `Capture`. */
int run(const Argument *arguments, i64 count, i32 x, i32 y, i32 z, Stop *fault, i32 *reached, Trace *trace,
        void *capture) {
  launch.arguments = arguments, launch.count = count, launch.fault = fault, launch.trace = trace;
  if (_setjmp(launch.exit)) return 1;
  run_grid(arguments, (i32[]){x, y, z}, reached, capture);
  return 0;
}

__attribute__((noreturn, noinline, cold, unused)) static void stop(i64 check, i64 address) {
  *launch.fault = (Stop){check, address, {launch.program[0], launch.program[1], launch.program[2]}};
  _longjmp(launch.exit, 1);
}

/* Memory */

INLINE int inside(const Argument *tensor, i64 address, u64 bytes) {
  return (u64)(address - tensor->integer) < (tensor->bytes < bytes ? 0 : tensor->bytes - bytes + 1);
}

static inline int inside_any(i64 address, u64 bytes) {
  for (i64 place = 0; place < launch.count; place++)
    if (inside(&launch.arguments[place], address, bytes)) return 1;
  return 0;
}

/* With no tensor named, any of the launch's will do. */
INLINE void *checked(i64 check, const Argument *tensor, i64 address, u64 bytes) {
  if (!LIKELY(tensor ? inside(tensor, address, bytes) : inside_any(address, bytes))) stop(check, address);
  return (void *)address;
}

#define ACCESSES(bits, Carrier) \
  typedef i##bits loose##bits __attribute__((aligned(1), may_alias)); \
  typedef i##bits##v loose##bits##v __attribute__((aligned(1), may_alias)); \
  INLINE Carrier load##bits(i64 check, const Argument *tensor, i64 address) { \
    return *(loose##bits *)checked(check, tensor, address, bits / 8); \
  } \
  INLINE void store##bits(i64 check, const Argument *tensor, i64 address, Carrier value) { \
    *(loose##bits *)checked(check, tensor, address, bits / 8) = value; \
  } \
  INLINE Carrier##v load_run##bits(i64 address) { \
    return __builtin_convertvector(*(loose##bits##v *)address, Carrier##v); \
  } \
  INLINE void store_run##bits(i64 address, Carrier##v values, i32v mask) { \
    values = select_##Carrier##v(mask, values, load_run##bits(address)); \
    *(loose##bits##v *)address = __builtin_convertvector(values, i##bits##v); \
  } \
  __attribute__((noinline, unused)) \
  static Carrier##v gather##bits(i64 check, const Argument *tensor, i64v addresses, i32v mask) { \
    Carrier##v values = {0}; \
    EACH_LANE if (mask[lane]) values[lane] = load##bits(check, tensor, addresses[lane]); \
    return values; \
  } \
  __attribute__((noinline, unused)) \
  static void scatter##bits(i64 check, const Argument *tensor, i64v addresses, Carrier##v values, i32v mask) { \
    EACH_LANE if (mask[lane]) store##bits(check, tensor, addresses[lane], values[lane]); \
  }
ACCESSES(8, i32) ACCESSES(16, i32) ACCESSES(32, i32) ACCESSES(64, i64)

/* The trace */

/* Each record is logged after the number of its program. */
static inline void log_draw(Trace *trace, const u64 *record, i64 length) {
  if (trace->length < 0) return;
  if (trace->length + 1 + length > trace->capacity) {
    i64 capacity = 2 * (trace->capacity + length);
    u64 *log = __builtin_realloc(trace->log, capacity * sizeof *log);
    if (!log) {
      trace->length = -1;
      return;
    }
    trace->log = log, trace->capacity = capacity;
  }
  trace->log[trace->length++] = launch.program[0];
  __builtin_memcpy(trace->log + trace->length, record, length * sizeof *record);
  trace->length += length;
}

void free_log(Trace *trace) { __builtin_free(trace->log); }

/* A record is the tap's number, the word, and the generator's arguments. Returns the word to go on with. */
__attribute__((noinline, unused))
static u64 tap(u64 generator, const u64 *record, i64 length, const u64 *ends, int live) {
  Trace *trace = launch.trace;
  if (trace->everything >= 0) return ends[trace->everything];
  if (live && trace->allowance[record[0]]-- > 0) log_draw(trace, record, length);
  for (i64 at = 0; at < trace->override_count; at++)
    if (trace->overrides[at][0] == generator && trace->overrides[at][1] == record[1])
      return trace->overrides[at][2];
  return record[1];
}
