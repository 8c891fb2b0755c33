/* What every kernel needs at run time: the entry point, checked memory accesses, and the trace of draws.
   program.py has the same structures. One launch runs at a time. */

#include <setjmp.h>

typedef struct {
  union { i64 integer; f64 real; };
  u64 bytes;     /* How far a tensor reaches from its address; 0 for a scalar. */
  u64 unwatched; /* The same, or 0 if it is watched for races. Each access then takes the slow path. */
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

/* The start of races.c's structure. */
typedef struct Watcher {
  void (*note)(struct Watcher *, const i32 *program, i64 check, i64 address, u64 bytes, const void *stored);
} Watcher;

/* A part is a function of the kernel in a library of its own. `values` has its arguments, and then its results. */
typedef union { i32 as_i32; i64 as_i64; f32 as_f32; f64 as_f64; } Scalar;
struct Launch;
typedef void Part(struct Launch *, const i32 *size, i32 *reached, Scalar *values);

typedef struct Launch {
  const Argument *arguments;
  i64 count;
  Stop *fault;
  Trace *trace;
  Watcher *watcher;
  Part **parts;
  void (*ask_for_part)(i64 number);
  i32 program[3];
  jmp_buf exit;
} Launch;

#define CALL_PART(number, values) \
  if (!launch.parts[number]) launch.ask_for_part(number); \
  launch.parts[number](&launch, size, reached, values)

#ifdef PART
static Launch *callers_launch;
#define launch (*callers_launch)
#define RUN_PART void part(Launch *caller, const i32 *restrict size, i32 *restrict reached, Scalar *values)
#define BEGIN_PART \
  callers_launch = caller; \
  const Argument *restrict arguments = caller->arguments; \
  const i32 size_x = size[0], size_y = size[1], size_z = size[2]; \
  const i32 program_x = caller->program[0], program_y = caller->program[1], program_z = caller->program[2]
#else
static Launch launch;

#define FOR_EACH(axis, place) \
  for (i32 program_##axis = 0; launch.program[place] = program_##axis, program_##axis < size_##axis; program_##axis++)
#define FOR_EACH_PROGRAM FOR_EACH(x, 0) FOR_EACH(y, 1) FOR_EACH(z, 2)

#define RUN_GRID \
  static void run_grid(const Argument *restrict given, const i32 *restrict size, i32 *restrict reached, \
                       void *capture)
__attribute__((noinline)) RUN_GRID;

/* How a launch returns. If a check stopped it, the fault is filled in. */
enum { FINISHED, STOPPED, NEEDS_PART, OUT_OF_MEMORY };

/* `reached` has a flag for each mark. The last three may be null. `capture` is capture.h's `Capture`. */
#define RUN_PARAMETERS \
  const Argument *arguments, i64 count, i32 x, i32 y, i32 z, Stop *fault, i32 *reached, Trace *trace, \
  void *capture, Watcher *watcher
#define BEGIN_LAUNCH \
  launch.arguments = arguments, launch.count = count, launch.fault = fault, launch.trace = trace, \
  launch.watcher = watcher

int run(RUN_PARAMETERS) {
  BEGIN_LAUNCH;
  if (_setjmp(launch.exit)) return STOPPED;
  run_grid(arguments, (i32[]){x, y, z}, reached, capture);
  return FINISHED;
}
#endif

__attribute__((noreturn, noinline, cold, unused)) static void stop(i64 check, i64 address) {
  *launch.fault = (Stop){check, address, {launch.program[0], launch.program[1], launch.program[2]}};
  _longjmp(launch.exit, 1);
}

/* Memory */

INLINE int within(i64 start, u64 reach, i64 address, u64 bytes) {
  return (u64)(address - start) < (reach < bytes ? 0 : reach - bytes + 1);
}

INLINE int inside(const Argument *tensor, i64 address, u64 bytes) {
  return within(tensor->integer, tensor->unwatched, address, bytes);
}

/* The slow path. If `start` is -1, any tensor of the launch will do. Processors here are little-endian. */
__attribute__((noinline, unused))
static void check_slowly(i64 check, i64 start, u64 reach, i64 address, u64 bytes, int writes, i64 value) {
  int found = within(start, reach, address, bytes);
  for (i64 place = 0; start == -1 && !found && place < launch.count; place++)
    found = within(launch.arguments[place].integer, launch.arguments[place].bytes, address, bytes);
  if (!found) stop(check, address);
  if (launch.watcher) launch.watcher->note(launch.watcher, launch.program, check, address, bytes, writes ? &value : 0);
}

/* With no tensor named, any of the launch's will do. */
INLINE void *checked(i64 check, const Argument *tensor, i64 address, u64 bytes, int writes, i64 value) {
  if (!LIKELY(tensor && inside(tensor, address, bytes)))
    check_slowly(check, tensor ? tensor->integer : -1, tensor ? tensor->bytes : 0, address, bytes, writes, value);
  return (void *)address;
}

#define ACCESSES(bits, Carrier) \
  typedef i##bits loose##bits __attribute__((aligned(1), may_alias)); \
  typedef i##bits##v loose##bits##v __attribute__((aligned(1), may_alias)); \
  INLINE Carrier load##bits(i64 check, const Argument *tensor, i64 address) { \
    return *(loose##bits *)checked(check, tensor, address, bits / 8, 0, 0); \
  } \
  INLINE void store##bits(i64 check, const Argument *tensor, i64 address, Carrier value) { \
    *(loose##bits *)checked(check, tensor, address, bits / 8, 1, value) = value; \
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
