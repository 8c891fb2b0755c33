/* Runs a grid's programs on stacks of their own, so that a launch can pause. It pauses for two reasons.

   A program that waits for others, as at a barrier across the grid, gives way to the next. If every program
   that has begun is waiting, another begins, as on a GPU that has room for it.

   A call to a part that isn't compiled yet returns to program.py, which compiles it and calls `resume`. */

#include <sys/mman.h>
#include <ucontext.h>

#define MOST_RESIDENT (132 * 32) /* The programs that an H100 can hold at once. */

typedef struct {
  ucontext_t context;
  void *stack;
  i32 program[3], running;
} Fiber;

static Fiber fibers[MOST_RESIDENT];
static i64 stack_bytes; /* The kernel's own source gives the value. */
static struct {
  ucontext_t context;
  i64 count, alive, current, next_program, programs, needed_part;
  i32 size[3], *reached;
  void *capture;
} scheduler;

static int take_program(void) {
  if (scheduler.next_program == scheduler.programs) return 0;
  i64 rest = scheduler.next_program++;
  for (int axis = 2; axis >= 0; rest /= scheduler.size[axis--]) launch.program[axis] = rest % scheduler.size[axis];
  return 1;
}

#undef FOR_EACH_PROGRAM
#define FOR_EACH_PROGRAM \
  for (i32 program_x, program_y, program_z; take_program() && \
       (program_x = launch.program[0], program_y = launch.program[1], program_z = launch.program[2], 1);)

__attribute__((noinline)) static void give_way(void) {
  Fiber *fiber = fibers + scheduler.current;
  __builtin_memcpy(fiber->program, launch.program, sizeof launch.program);
  swapcontext(&fiber->context, &scheduler.context);
  __builtin_memcpy(launch.program, fiber->program, sizeof launch.program);
}

static void ask_for_part(i64 number) {
  scheduler.needed_part = number;
  give_way();
}

static void run_fiber(void) {
  run_grid(launch.arguments, scheduler.size, scheduler.reached, scheduler.capture);
  fibers[scheduler.current].running = 0, scheduler.alive--;
}

static int add_fiber(void) {
  Fiber *fiber = fibers + scheduler.count;
  if (!fiber->stack) {
    void *stack = mmap(0, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED) return 0;
    fiber->stack = stack;
  }
  getcontext(&fiber->context);
  fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = stack_bytes};
  fiber->context.uc_link = &scheduler.context;
  makecontext(&fiber->context, run_fiber, 0);
  fiber->running = 1, scheduler.count++, scheduler.alive++;
  return 1;
}

int resume(void) {
  if (_setjmp(launch.exit)) return STOPPED;
  for (;; scheduler.current++) {
    if (scheduler.current == scheduler.count) {
      if (scheduler.next_program < scheduler.programs && scheduler.count < MOST_RESIDENT) {
        if (!add_fiber()) return OUT_OF_MEMORY;
      } else if (scheduler.alive) {
        scheduler.current = 0;
      } else {
        return FINISHED;
      }
    }
    if (!fibers[scheduler.current].running) continue;
    scheduler.needed_part = -1;
    swapcontext(&scheduler.context, &fibers[scheduler.current].context);
    if (scheduler.needed_part >= 0) {
      launch.fault->check = scheduler.needed_part;
      return NEEDS_PART;
    }
  }
}

/* It takes the place of `run`. */
int start(RUN_PARAMETERS, Part **parts) {
  BEGIN_LAUNCH;
  launch.parts = parts, launch.ask_for_part = ask_for_part;
  scheduler.count = scheduler.alive = scheduler.current = scheduler.next_program = 0;
  scheduler.size[0] = x, scheduler.size[1] = y, scheduler.size[2] = z, scheduler.programs = (i64)x * y * z;
  scheduler.reached = reached, scheduler.capture = capture;
  return resume();
}
