/* Scalars, chunks of eight lanes, and the basic operations on both. It needs gcc's or clang's vector extensions.
   A name ends in the type that it works on, and a chunk's type ends in v. True is -1. */

#include <stdint.h>

#define LANES 8
#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define EACH_LANE for (int lane = 0; lane < LANES; lane++)
#define REINTERPRET(T, x) (((union { __typeof__(x) from; T to; }){x}).to)

#define TYPES(T, scalar) \
  typedef scalar T; \
  typedef T T##v __attribute__((vector_size(LANES * sizeof(T)))); \
  typedef T T##half __attribute__((vector_size(LANES * sizeof(T) / 2))); \
  typedef union { T##v whole; T##half half[2]; } T##halves; \
  INLINE T##v splat_##T(T x) { return (T##v){x, x, x, x, x, x, x, x}; }
TYPES(i8, int8_t) TYPES(i16, int16_t) TYPES(i32, int32_t) TYPES(i64, int64_t)
TYPES(u32, uint32_t) TYPES(u64, uint64_t) TYPES(f32, float) TYPES(f64, double)

#if defined(__clang__) || __GNUC__ >= 12
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (__typeof__((a) < (a))){__VA_ARGS__})
#endif
/* The even and the odd lanes of two chunks, in the order that is cheapest, which IN_ORDER then mends. */
#define EVEN(a, b) SHUFFLE(a, b, 0, 2, 8, 10, 4, 6, 12, 14)
#define ODD(a, b) SHUFFLE(a, b, 1, 3, 9, 11, 5, 7, 13, 15)
#define IN_ORDER(x) SHUFFLE(x, x, 0, 1, 4, 5, 2, 3, 6, 7)

INLINE i32v lane_numbers(i64 chunk) { return (i32v){0, 1, 2, 3, 4, 5, 6, 7} + (i32)(chunk * LANES); }

/* gcc compares vectors wider than a register lane by lane, so 64-bit chunks are compared in halves. */
#define COMPARE32(T, a, OP, b) (a OP b)
#define COMPARE64(T, a, OP, b) ({ \
    T##halves x = {a}, y = {b}; \
    i32v mask = EVEN((i32v)(x.half[0] OP y.half[0]), (i32v)(x.half[1] OP y.half[1])); \
    IN_ORDER(mask); })
#define RELATION(T, bits, name, OP) \
  INLINE i32 name##_##T(T a, T b) { return -(a OP b); } \
  INLINE i32v name##_##T##v(T##v a, T##v b) { return COMPARE##bits(T, a, OP, b); }
#define EXTREMES(T) \
  INLINE T min_##T(T a, T b) { return select_##T(lt_##T(a, b), a, b); } \
  INLINE T max_##T(T a, T b) { return select_##T(lt_##T(b, a), a, b); }
#define ORDERED(T, bits) \
  RELATION(T, bits, eq, ==) RELATION(T, bits, lt, <) RELATION(T, bits, le, <=) \
  INLINE T select_##T(i32 condition, T a, T b) { return condition ? a : b; } \
  INLINE T##v select_##T##v(i32v condition, T##v a, T##v b) { \
    i##bits##v mask = __builtin_convertvector(condition, i##bits##v); \
    return (T##v)((mask & (i##bits##v)a) | (~mask & (i##bits##v)b)); \
  } \
  EXTREMES(T) EXTREMES(T##v)
ORDERED(i32, 32) ORDERED(u32, 32) ORDERED(f32, 32) ORDERED(i64, 64) ORDERED(u64, 64) ORDERED(f64, 64)

/* As on a GPU, a long shift empties the word. Dividing by zero doesn't trap there; here it gives 0. */
#define SHIFTS(I, U, bits) \
  INLINE U fits_##U(U by) { return (U)((I)((by / bits) - 1) >> (bits - 1)); } \
  INLINE U shift_left_##U(U x, U by) { return (x << (by % bits)) & fits_##U(by); } \
  INLINE U shift_right_##U(U x, U by) { return (x >> (by % bits)) & fits_##U(by); } \
  INLINE I shift_right_##I(I x, I by) { return x >> (I)(((U)by | ~fits_##U((U)by)) % bits); }
#define INTEGERS(bits) \
  SHIFTS(i##bits, u##bits, bits) SHIFTS(i##bits##v, u##bits##v, bits) \
  INLINE i##bits divide_i##bits(i##bits a, i##bits b) { return b == 0 ? 0 : b == -1 ? -a : a / b; } \
  INLINE i##bits remainder_i##bits(i##bits a, i##bits b) { return b == 0 || b == -1 ? 0 : a % b; }
INTEGERS(32) INTEGERS(64)

INLINE u32 multiply_high_u32(u32 a, u32 b) { return (u64)a * b >> 32; }
INLINE u64 multiply_high_u64(u64 a, u64 b) { return (unsigned __int128)a * b >> 64; }
INLINE u64v multiply_high_u64v(u64v a, u64v b) {
  EACH_LANE a[lane] = multiply_high_u64(a[lane], b[lane]);
  return a;
}
INLINE u32v multiply_high_u32v(u32v a, u32v b) {
#ifdef __AVX2__
  u32v even = (u32v)__builtin_ia32_pmuludq256((i32v)a, (i32v)b);
  u32v odd = (u32v)__builtin_ia32_pmuludq256((i32v)((u64half)a >> 32), (i32v)((u64half)b >> 32));
  return SHUFFLE((u32v)((u64half)even >> 32), odd, 0, 9, 2, 11, 4, 13, 6, 15);
#else
  EACH_LANE a[lane] = multiply_high_u32(a[lane], b[lane]);
  return a;
#endif
}

/* fmin and fmax ignore a NaN; minimum and maximum return it. */
#define FLOATS(name, F, I, largest) \
  INLINE I name##_to_bits_##F(F x) { return REINTERPRET(I, x); } \
  INLINE F name##_from_bits_##F(I x) { return REINTERPRET(F, x); } \
  INLINE F fabs_##F(F x) { return name##_from_bits_##F(name##_to_bits_##F(x) & largest); } \
  INLINE F fmin_##F(F a, F b) { return select_##F(eq_##F(b, b), min_##F(a, b), a); } \
  INLINE F fmax_##F(F a, F b) { return select_##F(eq_##F(b, b), max_##F(a, b), a); } \
  INLINE F minimum_##F(F a, F b) { return select_##F(eq_##F(a, a), min_##F(a, b), a); } \
  INLINE F maximum_##F(F a, F b) { return select_##F(eq_##F(a, a), max_##F(a, b), a); }
FLOATS(f32, f32, i32, INT32_MAX) FLOATS(f32, f32v, i32v, INT32_MAX)
FLOATS(f64, f64, i64, INT64_MAX) FLOATS(f64, f64v, i64v, INT64_MAX)

/* How many of first, first + 1, ... are below the bound, or equal to it if inclusive; at most size. */
INLINE i64 lanes_below(i64 first, i64 bound, int inclusive, i64 size) {
  return bound < first ? 0 : min_u64((u64)bound - first, size - inclusive) + inclusive;
}

/* A whole subtree of chunks, whose last lane is in the tail if the tile has one. */
INLINE i64 chunks_to_reduce(u64 start, i64 chunks) {
  return LIKELY(start < LANES) ? 1 : min_i64(2ll << (63 - __builtin_clzll(start / LANES)), chunks);
}
