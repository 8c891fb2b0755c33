/* Conversions, and the functions that sampling leans on. These use only + - * / on chunks, so they are fast,
   and give the same bits on every processor, for a scalar as for a lane. They are within two ulps. */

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

static inline i64 saturate(f64 x, i64 lowest, u64 highest) {
  return x != x ? 0 : x <= (f64)lowest ? lowest : x >= (f64)highest ? (i64)highest : x < 0 ? (i64)x : (i64)(u64)x;
}

/* exp(x) = 2^k exp(r), with |r| <= ln(2) / 2 and exp(r) from its Taylor series. */
static inline f32v exp_f32v(f32v x) {
  i32v vanishes = x < -104.0f;
  x = (f32v)(~vanishes & (i32v)select_f32v(x > 89.0f, splat_f32(89.0f), x));
  f32v shifted = x * 0x1.715476p0f + 0x1.8p23f, k = shifted - 0x1.8p23f;
  f32v r = x - k * 0x1.62e4p-1f - k * 0x1.7f7d1cp-20f, r2 = r * r;
  f32v high = (1.0f / 24 + r * (1.0f / 120)) + r2 * (1.0f / 720 + r * (1.0f / 5040));
  f32v series = 1.0f + (r + r2 * ((0.5f + r * (1.0f / 6)) + r2 * high));
  /* Two factors, since 2^k alone may be out of range. */
  i32v power = (i32v)shifted - 0x4B400000, half = power >> 1;
  return (f32v)(~vanishes & (i32v)(series * (f32v)((half + 127) << 23) * (f32v)((power - half + 127) << 23)));
}
FROM_CHUNK(exp_f32, f32, f32)

INLINE f64 exp_f64(f64 x) { return __builtin_exp(x); }
static inline f64v exp_f64v(f64v x) {
  EACH_LANE x[lane] = exp_f64(x[lane]);
  return x;
}

/* log(x) = k ln(2) + log(1 + f), with 1 + f between sqrt(1/2) and sqrt(2). With s = f / (2 + f),
   log(1 + f) = 2s + 2s^3/3 + 2s^5/5 + ..., which is summed as f less a small correction. */
static inline f32v log_f32v(f32v x) {
  i32v subnormal = x < 0x1p-126f;
  i32v bits = (i32v)select_f32v(subnormal, x * 0x1p23f, x) - 0x3F3504F3;
  f32v k = __builtin_convertvector((bits >> 23) - (subnormal & 23), f32v);
  f32v f = (f32v)((bits & 0x7FFFFF) + 0x3F3504F3) - 1.0f;
  f32v s = f / (2.0f + f), z = s * s, half_square = 0.5f * f * f;
  f32v series = z * (2.0f / 3 + z * (2.0f / 5)) + z * z * z * (2.0f / 7 + z * (2.0f / 9));
  f32v result = k * 0x1.62e4p-1f + (f - (half_square - (s * (half_square + series) + k * 0x1.7f7d1cp-20f)));
  f32v special = select_f32v(x == 0.0f, splat_f32(-INFINITE), (f32v)((i32v)x | (x < 0.0f)));
  return select_f32v((x > 0.0f) & (x < INFINITE), result, special);
}
FROM_CHUNK(log_f32, f32, f32)

INLINE f64 log_f64(f64 x) { return __builtin_log(x); }
static inline f64v log_f64v(f64v x) {
  EACH_LANE x[lane] = log_f64(x[lane]);
  return x;
}

/* The second term gives back what rounding took from 1 + x. */
#define LOG1P(F) \
  static inline F##v log1p_##F##v(F##v x) { \
    F##v sum = 1 + x, plain = log_##F##v(sum); \
    i32v finite = lt_##F##v(fabs_##F##v(plain), splat_##F(INFINITE)); \
    F##v mended = select_##F##v(finite, plain + (x - (sum - 1)) / sum, plain); \
    return select_##F##v(eq_##F##v(sum, splat_##F(1)), x, mended); \
  } \
  FROM_CHUNK(log1p_##F, F, F)
LOG1P(f32) LOG1P(f64)
