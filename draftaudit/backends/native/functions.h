/* Conversions, a sort, and the functions that sampling leans on. The logarithms and exp in 32 bits are written
   out, so that they run on whole chunks and give the same bits on every processor. They are within two ulps. */

#define LIBM(name, x) _Generic(x, f32: __builtin_##name##f, f64: __builtin_##name)
#define INFINITE __builtin_inff()
#define FROM_CHUNK(name, Out, In) INLINE Out name(In x) { return name##v(splat_##In(x))[0]; }

INLINE f32v bf16_from_bits_f32v(i32v bits) { return (f32v)(bits << 16); }
INLINE i32v bf16_to_bits_f32v(f32v x) {
  i32v bits = (i32v)x, nearest = bits + 0x7FFF + (bits >> 16 & 1);
  i32v quiet = bits | (0x400000 & ((bits & 0x7F0000) == 0));
  return select_i32v(x == x, nearest, quiet) >> 16;
}
INLINE f32v f16_from_bits_f32v(i32v bits) {
  i32v size = bits & 0x7FFF;
  i32v normal = (size << 13) + select_i32v(size >= 0x7C00, splat_i32(224 << 23), splat_i32(112 << 23));
  i32v subnormal = (i32v)(__builtin_convertvector(size, f32v) * 0x1p-24f);
  return (f32v)(select_i32v(size < 0x400, subnormal, normal) | (bits & 0x8000) << 16);
}
INLINE i32v f16_to_bits_f32v(f32v x) {
  i32v size = (i32v)x & INT32_MAX, payload = size >> 13 & 0x3FF;
  i32v normal = min_i32v((size - (112 << 23) + 0xFFF + (size >> 13 & 1)) >> 13, splat_i32(0x7C00));
  i32v subnormal = (i32v)((f32v)size + 0.5f) - (126 << 23); /* The sum's last bit is worth 2^-24. */
  i32v number = select_i32v(size < 113 << 23, subnormal, normal);
  return select_i32v(x == x, number, 0x7C00 | payload | (0x200 & (payload == 0))) | ((i32v)x >> 31 & ~0x7FFF);
}
FROM_CHUNK(bf16_from_bits_f32, f32, i32) FROM_CHUNK(bf16_to_bits_f32, i32, f32)
FROM_CHUNK(f16_from_bits_f32, f32, i32) FROM_CHUNK(f16_to_bits_f32, i32, f32)

/* An f32 that rounds to the same f16 or bf16 as x does: when inexact, its last bit is set. */
static inline f32 round_to_odd(long double x) {
  f32 near = x;
  if (near == x || x != x) return near;
  return f32_from_bits_f32((f32_to_bits_f32(near) - (__builtin_fabsl(near) > __builtin_fabsl(x))) | 1);
}

static inline i64 saturate(f64 x, i64 lowest, u64 highest, i64 for_nan) {
  return x != x ? for_nan : x <= (f64)lowest ? lowest : x >= (f64)highest ? (i64)highest : x < 0 ? (i64)x : (i64)(u64)x;
}

/* PTX's `.ftz` turns a subnormal into a zero of the same sign. */
INLINE f32 flush_f32(f32 x) {
  i32 bits = f32_to_bits_f32(x);
  return f32_from_bits_f32(bits & 0x7F800000 ? bits : bits & INT32_MIN);
}
INLINE f32v flush_f32v(f32v x) { return (f32v)((i32v)x & ((((i32v)x & 0x7F800000) != 0) | INT32_MIN)); }

/* PTX bounds only the absolute error of `lg2.approx`, so near 1 its relative error is large. These two
   offsets are a Hopper GPU's. With them, the logarithm of the largest uniform is a seventh of its true size. */
static inline f32 approximate_log2(f32 x) {
  f64 offset = x == 1 || !(__builtin_fabsf(x - 1) < 0x1p-11f) ? 0 : x < 1 ? 0.622 : 0.9;
  return __builtin_log2(x) + offset * 0x1p-23;
}

/* `div.approx` multiplies by the reciprocal, which it flushes. */
INLINE f32 approximate_quotient(f32 a, f32 b) { return __builtin_fabsf(b) > 0x1p126f ? a * (0 / b) : a / b; }

/* The bitonic network of `tl.sort`, on each row of `length` among `count` lanes. */
#define SORT(T) \
  __attribute__((noinline, unused)) static void sort_##T(T *lanes, i64 count, i64 length, int descending) { \
    for (i64 run = 2; run <= length; run *= 2) \
      for (i64 gap = run / 2; gap; gap /= 2) \
        for (i64 left = 0; left < count; left = (left + gap + 1) & ~gap) { \
          T a = lanes[left], b = lanes[left + gap]; \
          int flip = run < length ? (left & run) != 0 : descending; \
          lanes[left] = (a > b) != flip ? b : a, lanes[left + gap] = (b > a) == flip ? a : b; \
        } \
  }
SORT(i32) SORT(u32) SORT(f32) SORT(i64) SORT(u64) SORT(f64)

INLINE f32 fma_f32(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
INLINE f32v fma_f32v(f32v a, f32v b, f32v c) {
#if defined(__FMA__) && !defined(__clang__)
  return __builtin_ia32_vfmaddps256(a, b, c);
#else
  EACH_LANE a[lane] = fma_f32(a[lane], b[lane], c[lane]);
  return a;
#endif
}

/* a * b + c, rounded once, where any of them may be a plain number. */
#define FMA(F, a, b, c) fma_##F((a) - (F){0}, (b) - (F){0}, (c) - (F){0})
#define LN2_HIGH 0x1.62e4p-1f /* Its product with any exponent is exact. */
#define LN2_LOW 0x1.7f7d1cp-20f

/* For x in [-104, 89]: exp(x) = 2^k exp(r), with |r| <= ln(2) / 2 and exp(r) from its Taylor series.
   2^k alone may be out of range, so it is applied in two halves. */
#define EXP(F, I) \
  INLINE F exp_within_##F(F x) { \
    F shifted = FMA(F, x, 0x1.715476p0f, 0x1.8p23f), k = shifted - 0x1.8p23f; \
    F r = FMA(F, k, -LN2_LOW, FMA(F, k, -LN2_HIGH, x)), r2 = r * r; \
    F high = FMA(F, r2, FMA(F, r, 1.0f / 5040, 1.0f / 720), FMA(F, r, 1.0f / 120, 1.0f / 24)); \
    F excess = FMA(F, r2 * r2, high, FMA(F, r2, FMA(F, r, 1.0f / 6, 0.5f), r)); \
    I power = f32_to_bits_##F(shifted) - 0x4B400000, half = power >> 1; \
    F scale = f32_from_bits_##F((half + 127) << 23); \
    return FMA(F, excess, scale, scale) * f32_from_bits_##F((power - half + 127) << 23); \
  }
EXP(f32, i32) EXP(f32v, i32v)

static inline f32v exp_f32v(f32v x) {
  i32v vanishes = x < -104.0f;
  return (f32v)(~vanishes & (i32v)exp_within_f32v((f32v)(~vanishes & (i32v)min_f32v(splat_f32(89), x))));
}
static inline f32 exp_f32(f32 x) { return x == 0 ? 1 : x < -104 ? 0 : exp_within_f32(x > 89 ? 89 : x); }

INLINE f64 exp_f64(f64 x) { return __builtin_exp(x); }
static inline f64v exp_f64v(f64v x) {
  EACH_LANE x[lane] = exp_f64(x[lane]);
  return x;
}

/* For a normal x: log(x / 2^scaled) = k ln(2) + log(1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
   There, log(1 + f) = f - f^2/2 + f^3 P(f), where P is a minimax fit with a relative error of 6e-9. */
#define LOG32(F, I, TO_FLOAT) \
  INLINE F log_normal_##F(F x, I scaled) { \
    I bits = f32_to_bits_##F(x) - 0x3F3504F3; \
    F k = TO_FLOAT((bits >> 23) - scaled), f = f32_from_bits_##F((bits & 0x7FFFFF) + 0x3F3504F3) - 1; \
    F f2 = f * f; \
    F low = FMA(F, f2, FMA(F, f, -0.166233571f, 0.200012269f), FMA(F, f, -0.25000821f, 0.333333317f)); \
    F high = FMA(F, f2, FMA(F, f, -0.0763449731f, 0.127615823f), FMA(F, f, -0.131601846f, 0.142017575f)); \
    F rest = FMA(F, f2 * f, FMA(F, f2 * f2, high, low), FMA(F, f2, -0.5f, k * LN2_LOW)); \
    return FMA(F, k, LN2_HIGH, f + rest); \
  }
#define TO_F32V(x) __builtin_convertvector(x, f32v)
LOG32(f32, i32, (f32)) LOG32(f32v, i32v, TO_F32V)

/* The same in 64 bits, from log(1 + f) = 2s + 2s^3/3 + 2s^5/5 + ..., with s = f / (2 + f). */
#define LOG64(F, U) \
  INLINE F log_normal_##F(F x, F scaled) { \
    U bits = REINTERPRET(U, x) + (0x3FF0000000000000 - 0x3FE6A09E667F3BCD); \
    F k = REINTERPRET(F, bits >> 52 | 0x4330000000000000) - (0x1p52 + 1023) - scaled; \
    F f = REINTERPRET(F, (bits & 0xFFFFFFFFFFFFF) + 0x3FE6A09E667F3BCD) - 1; \
    F s = f / (2 + f), z = s * s, w = z * z, half_square = 0.5 * f * f; \
    F odd = z * (2.0 / 3 + w * (2.0 / 7 + w * (2.0 / 11 + w * (2.0 / 15 + w * (2.0 / 19))))); \
    F even = w * (2.0 / 5 + w * (2.0 / 9 + w * (2.0 / 13 + w * (2.0 / 17 + w * (2.0 / 21))))); \
    F correction = half_square - (s * (half_square + (odd + even)) + k * 0x1.a39ef35793c76p-33); \
    return k * 0x1.62e42feep-1 + (f - correction); \
  }
LOG64(f64, u64) LOG64(f64v, u64v)

/* A subnormal is scaled up first. log1p's second term gives back what rounding took from 1 + x. */
#define LOGS(F, Scaled, smallest) \
  static inline F##v log_##F##v(F##v x) { \
    F##v zero = {0}; \
    i32v subnormal = lt_##F##v(x, zero + smallest); \
    Scaled##v scaled = __builtin_convertvector(subnormal & 60, Scaled##v); \
    F##v result = log_normal_##F##v(select_##F##v(subnormal, x * 0x1p60f, x), scaled); \
    F##v special = select_##F##v(lt_##F##v(x, zero), zero + __builtin_nanf(""), x); \
    special = select_##F##v(eq_##F##v(x, zero), zero - INFINITE, special); \
    return select_##F##v(lt_##F##v(zero, x) & lt_##F##v(x, zero + INFINITE), result, special); \
  } \
  static inline F log_##F(F x) { \
    if (x == 1) return 0; \
    return LIKELY(x >= smallest && x < INFINITE) ? log_normal_##F(x, 0) : log_##F##v(splat_##F(x))[0]; \
  } \
  static inline F##v log1p_##F##v(F##v x) { \
    F##v sum = 1 + x, plain = log_##F##v(sum); \
    i32v finite = lt_##F##v(fabs_##F##v(plain), splat_##F(INFINITE)); \
    F##v mended = select_##F##v(finite, plain + (x - (sum - 1)) / sum, plain); \
    return select_##F##v(eq_##F##v(sum, splat_##F(1)), x, mended); \
  } \
  FROM_CHUNK(log1p_##F, F, F)
LOGS(f32, i32, 0x1p-126f) LOGS(f64, f64, 0x1p-1022)
