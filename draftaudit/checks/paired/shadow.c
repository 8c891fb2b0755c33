/* The exact sampler, or shadow: speculative sampling as the papers give it, in float64, on the words that a verifier drew.
   p is the target's law and q the proposal's. shadow.py has the same structures. */

#include <math.h>
#include <stddef.h>
#include <stdint.h>

typedef int64_t i64;
typedef uint64_t u64;
typedef uint32_t FourWords __attribute__((vector_size(16), aligned(4), may_alias));
typedef i64 TwoLongs __attribute__((vector_size(16)));

#define NOT_DRAWN -1.0
#define DRAWN_BEFORE -2.0
#define REMEMBERED 16 /* Four FourWords. */

enum { COIN, RESIDUAL, BONUS, DRAFT };
enum { BY_REQUEST, BY_DRAFT, BY_LOGITS, BY_PADDED_DRAFT, BY_PADDED_LOGITS };
enum { RACE, INVERSE, INVERSE_BY_RANK };
enum { BY_NODE, BY_DEPTH, BY_FIRST_CHILD };

typedef struct {
  double *cells;
  i64 rows, columns;
  double width;
  i64 exponential, layout, batches, column, stride, flipped, form, numbering;
} Role;

/* One choice, for a witness. */
typedef struct {
  i64 role, step, token;
  double p, q, uniform, threshold;
} Choice;

typedef struct {
  i64 tokens, window, length, kinds, contexts, states, block, own_drafts, q_by_context;
  const double *p, *q; /* [kinds, contexts or states, tokens]. Without a q, verification is target-only. */
  double *tried; /* [tokens]: 1 for the siblings of a tree that the current step has rejected. */
  const i64 *successor, *ids, *ranking;
  double rounding;
  Role roles[4];
  u64 noise;
  /* By trial: */
  uint8_t *marks;
  int32_t *texts; /* [trials, length]: the shadow's own tokens plus 1, from the round that diverged on. */
  /* By slot: some of the words that its trial has read, and how many it has read. */
  uint32_t (*words)[REMEMBERED], *word_counts;
  /* Of the divergence with the widest margin, of a key that was needed again, and of a word that two keys gave: */
  i64 witness, witness_count, witness_replaced, *witness_tokens;
  double witness_margin;
  Choice witness_choice;
  i64 reread;
  double reread_uniform;
  i64 alias;
  double alias_uniform;
} Shadow;

enum { DIVERGED = 1, BEYOND_ROUNDING = 2, REREAD = 4, ALIASED = 8 };

typedef struct {
  i64 requests;
  const i64 *trial, *slot, *context, *last, *generated, *drafts, *rows, *depth, *cap, *parents, *answer, *counts;
} Round;

/* A node on the way down a tree. `nearest` is the child at which the running sum, `sum`, came closest to the coin. */
typedef struct {
  i64 node, first_child, nearest;
  double sum;
} Fork;

/* One request's round. */
typedef struct {
  Shadow *shadow;
  i64 requests, request, draft_row, kind, depth, slot;
  i64 *x, *context, *state; /* For each step: its token, and the rows of p and q that it is drawn from. */
  double *weight, *coin, *point; /* The block rule's weights, and the uniforms of the coins and the drafts. */
  Fork *forks; /* For each step, but only in a tree. There `depth` counts the steps that had a draft to try. */
  double margin; /* The closest call so far. */
  i64 replaced; /* Whether fresh noise stood in for a word: 1 if it was missing, 2 if its key wasn't new. */
  double reread;
  double alias; /* The uniform of a word that the trial had already read under another key, or -1. */
} Play;

/* SplitMix64, in [0, 1). */
static inline double fresh(Shadow *shadow) {
  u64 z = shadow->noise += 0x9E3779B97F4A7C15ull;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ull;
  z = (z ^ z >> 27) * 0x94D049BB133111EBull;
  return ((z ^ z >> 31) >> 11) * 0x1p-53;
}

/* Reading words */

/* The number under which the verifier keeps a step's words. In a chain, all numberings agree. */
static inline i64 number_of(const Play *play, const Role *role, i64 step) {
  if (!play->forks || role->numbering == BY_DEPTH) return step;
  return role->numbering == BY_NODE ? play->forks[step].node : play->forks[step].first_child - 1;
}

static inline double *row_of(const Play *play, const Role *role, i64 step) {
  step = number_of(play, role, step);
  i64 b = play->request, K = play->shadow->window, at = play->draft_row + step;
  i64 rows[] = {b, at, at + b, b * K + step, b * (K + 1) + step};
  i64 row = rows[role->layout] + play->requests * (role == play->shadow->roles + DRAFT ? step : role->batches);
  return row < role->rows ? role->cells + row * role->columns : NULL;
}

/* Erases the cell, so that no word is read twice. Negative if there is no word to use. */
static inline double take(Play *play, const Role *role, double *row, i64 column) {
  double value = row && column < role->columns ? row[column] : NOT_DRAWN;
  if (value >= 0) {
    row[column] = NOT_DRAWN;
    return role->flipped ? 1 - role->width - value : value;
  }
  play->replaced |= value <= DRAWN_BEFORE ? 2 : 1;
  if (value <= DRAWN_BEFORE) play->reread = DRAWN_BEFORE - value;
  return -1;
}

/* Notes a word that the trial has read before, as when a hash drops part of its key. The trial's first words are
   kept, to show a period, and so are its latest. A coarse word is left out, since those repeat by chance. */
static inline void remember(Play *play, const Role *role, double value) {
  if (value < 0 || role->exponential || role->width > 0x1p-31) return;
  if (role->flipped) value = 1 - role->width - value;
  uint32_t word = value * 0x1p32, *words = play->shadow->words[play->slot];
  uint32_t count = play->shadow->word_counts[play->slot]++;
  FourWords *fours = (FourWords *)words;
  if (!count) {
    fours[0] = fours[1] = fours[2] = fours[3] = (FourWords){word, word, word, word};
    return;
  }
  TwoLongs seen = (TwoLongs)((fours[0] == word) | (fours[1] == word) | (fours[2] == word) | (fours[3] == word));
  if (seen[0] | seen[1]) play->alias = value;
  /* Whole vectors are stored, since the next word's loads would have to wait for a narrower store. */
  uint32_t place = count < REMEMBERED ? count : REMEMBERED / 2 + count % (REMEMBERED / 2);
  FourWords chosen = (FourWords)((FourWords){0, 1, 2, 3} == place % 4);
  fours[place / 4] = (fours[place / 4] & ~chosen) | (chosen & word);
}

/* A word stands for an interval, and fresh noise chooses the point in it. */
static inline double dithered(Play *play, const Role *role, double value) {
  double u = fresh(play->shadow);
  if (value < 0) return u;
  if (!role->exponential) return value + role->width * u;
  return value ? -expm1(-(value + ldexp(role->width, ilogb(value)) * (u - 0.5))) : 0;
}

static inline double uniform(Play *play, const Role *role, i64 step) {
  i64 column = role->column + role->stride * number_of(play, role, step);
  double value = take(play, role, row_of(play, role, step), column);
  remember(play, role, value);
  return dithered(play, role, value);
}

static inline void close_call(Play *play, double gap) {
  if (fabs(gap) < play->margin) play->margin = fabs(gap);
}

/* Sampling a token */

/* max(scale * p - q, 0), where q is a row, or is 1 at `except`, or with -1 is nothing. */
typedef struct { double scale; const double *p, *q; i64 except; } Weights;

static inline double weight_of(Weights w, i64 token) {
  double weight = w.q ? w.scale * w.p[token] - w.q[token] : token == w.except ? 0 : w.scale * w.p[token];
  return weight > 0 ? weight : 0;
}

static double total_of(Weights w, i64 tokens) {
  double sums[4] = {0};
  i64 token = 0;
  for (; token + 4 <= tokens; token += 4)
    for (int lane = 0; lane < 4; lane++) sums[lane] += weight_of(w, token + lane);
  for (; token < tokens; token++) sums[0] += weight_of(w, token);
  return sums[0] + sums[1] + sums[2] + sums[3];
}

/* Each token waits -log(1 - u) / weight, and the first wins. As -log(1 - u) >= u, few need the logarithm. */
static i64 race(Play *play, const Role *role, i64 step, Weights w, double *point) {
  const Role own = *role;
  const i64 tokens = play->shadow->tokens, *ids = play->shadow->ids;
  double *row = row_of(play, role, step), first = INFINITY, second = INFINITY;
  i64 winner = -1;
  for (i64 token = 0; token < tokens; token++) {
    double weight = weight_of(w, token), value;
    if (!weight || (value = take(play, &own, row, ids[token])) > 1.01 * first * weight) continue;
    if (winner < 0) remember(play, &own, value); /* The first word stands for the whole race. */
    double u = dithered(play, &own, value), wait = -log1p(-u) / weight;
    if (wait < first || winner < 0) second = first, first = wait, winner = token, *point = u;
    else if (wait < second) second = wait;
  }
  close_call(play, fmin(1 - first / second, 0.01));
  return winner;
}

static i64 invert(Play *play, Weights w, const i64 *order, double u) {
  double total = total_of(w, play->shadow->tokens), point = u * total, below = 0, weight = 0;
  i64 chosen = -1;
  for (i64 at = 0; at < play->shadow->tokens && below <= point; at++) {
    i64 token = order ? order[at] : at;
    if (weight_of(w, token)) chosen = token, below += weight = weight_of(w, token);
  }
  close_call(play, fmin(below - point, point - (below - weight)) / total);
  return chosen;
}

static inline i64 offset_of(const Play *play, i64 step) {
  return (play->kind * play->shadow->contexts + play->context[step]) * play->shadow->tokens;
}
static inline const double *p_at(const Play *play, i64 step) { return play->shadow->p + offset_of(play, step); }
static inline const double *q_at(const Play *play, i64 step) {
  const Shadow *shadow = play->shadow;
  return shadow->q ? shadow->q + (play->kind * shadow->states + play->state[step]) * shadow->tokens : NULL;
}

/* -1 if no token has any weight. */
static i64 sample(Play *play, i64 purpose, i64 step, Weights w, double *point) {
  const Role *role = play->shadow->roles + purpose;
  if (role->form == RACE) return race(play, role, step, w, point);
  const i64 *order = role->form == INVERSE_BY_RANK ? play->shadow->ranking + offset_of(play, step) : NULL;
  return invert(play, w, order, *point = uniform(play, role, step));
}

/* A round */

static inline void enter(Play *play, i64 step, i64 context, i64 last) {
  const Shadow *shadow = play->shadow;
  play->context[step] = context;
  play->state[step] = shadow->q_by_context ? context : last < shadow->states ? last : shadow->states - 1;
}

static inline double ratio(const Play *play, i64 step) {
  const double *q = q_at(play, step);
  return p_at(play, step)[play->x[step]] / (q ? q[play->x[step]] : 1);
}

static inline Weights residual(const Play *play, i64 step) {
  if (play->forks) return (Weights){1, p_at(play, step), play->shadow->tried, -1};
  return (Weights){play->weight[step], p_at(play, step), q_at(play, step), play->x[step]};
}

static void draft(Play *play, const Round *round, int own) {
  const Shadow *shadow = play->shadow;
  i64 b = play->request;
  enter(play, 0, round->context[b], round->last[b]);
  play->weight[0] = 1;
  for (i64 i = 0; i < play->depth; i++) {
    i64 x = own ? sample(play, DRAFT, i, (Weights){1, q_at(play, i), NULL, -1}, play->point + i)
                : round->drafts[b * shadow->window + i];
    play->x[i] = x;
    enter(play, i + 1, shadow->successor[play->context[i] * shadow->tokens + x], x);
    double weight = shadow->block ? play->weight[i] * ratio(play, i) : 1;
    play->weight[i + 1] = weight < 1 ? weight : 1;
  }
}

/* What coin `step` must be below. In Sun et al. 2024, that is for the prefix that ends with this draft. */
static inline double threshold(const Play *play, i64 step) {
  if (!play->shadow->block) return ratio(play, step);
  double weight = play->weight[step + 1];
  if (step + 1 == play->depth || weight == 1) return weight;
  double surplus = total_of(residual(play, step + 1), play->shadow->tokens);
  return surplus / (surplus + (1 - weight));
}

static inline int passes(Play *play, i64 step) {
  double u = play->coin[step] = uniform(play, play->shadow->roles + COIN, step);
  if (play->shadow->block && u > play->weight[step + 1] + 0.01) { /* No threshold is above its weight. */
    close_call(play, u - play->weight[step + 1]);
    return 0;
  }
  double limit = threshold(play, step);
  close_call(play, u - limit);
  return u < limit;
}

static i64 accept(Play *play) {
  i64 n = play->shadow->block ? play->depth : 0;
  if (play->shadow->block) while (n > 0 && !passes(play, n - 1)) n--;
  else while (n < play->depth && passes(play, n)) n++;
  return n;
}

/* Target-only verification at one node: its children lie side by side in [0, 1), each as wide as its p, and one coin
   falls on a child or beyond them all. Returns that child, or 0. With `as_answered`, the verifier's answer decides. */
static i64 choose_child(Play *play, const Round *round, i64 step, int as_answered) {
  const Shadow *shadow = play->shadow;
  const i64 b = play->request, K = shadow->window, *parents = round->parents + b * (K + 1);
  Fork *fork = play->forks + step;
  double sum = 0;
  for (i64 token = 0; token < shadow->tokens; token++) shadow->tried[token] = 0;
  for (i64 child = fork->node + 1; child <= round->depth[b]; child++) {
    i64 x = round->drafts[b * K + child - 1];
    if (parents[child] != fork->node) continue;
    if (!fork->first_child) fork->first_child = child;
    if ((u64)x >= shadow->tokens || shadow->tried[x]) continue; /* Outside the toy, or equal to an earlier sibling. */
    shadow->tried[x] = 1;
    if (as_answered) {
      if (step + 1 < round->counts[b] && shadow->ids[x] == round->answer[b * (K + 1) + step]) return child;
      continue;
    }
    if (!fork->nearest) play->coin[step] = uniform(play, shadow->roles + COIN, step);
    double u = play->coin[step];
    sum += p_at(play, step)[x];
    close_call(play, u - sum);
    if (!fork->nearest || fabs(u - sum) < fabs(u - fork->sum)) fork->nearest = child, fork->sum = sum;
    if (u < sum) return child;
  }
  return 0;
}

/* Goes down a tree, and returns how many drafts it accepted. */
static i64 descend(Play *play, const Round *round, int as_answered) {
  const Shadow *shadow = play->shadow;
  i64 b = play->request, n = 0, child;
  enter(play, 0, round->context[b], round->last[b]);
  play->forks[0] = (Fork){0};
  for (; (child = choose_child(play, round, n, as_answered)); n++) {
    i64 x = play->x[n] = round->drafts[b * shadow->window + child - 1];
    enter(play, n + 1, shadow->successor[play->context[n] * shadow->tokens + x], x);
    play->forks[n + 1] = (Fork){child};
  }
  play->depth = n + (play->forks[n].first_child > 0);
  return n;
}

/* The token that follows `n` accepted drafts. Only rounding can leave a residual empty. */
static i64 follow(Play *play, i64 n, double *point) {
  i64 token = n < play->depth ? sample(play, RESIDUAL, n, residual(play, n), point) : -1;
  return token >= 0 ? token : sample(play, BONUS, n, (Weights){1, p_at(play, n), NULL, -1}, point);
}

#define FOR_EACH_PLAY(play) \
  i64 room = shadow->window + 1, x[room], context[room], state[room]; \
  double weight[room], coin[room], point[room]; \
  Fork forks[room]; \
  Play play = {shadow, round->requests, 0, 0, 0, 0, 0, x, context, state, weight, coin, point, round->parents ? forks : NULL}; \
  for (i64 b = 0; b < round->requests; play.draft_row += round->rows[b++]) \
    if (begin(&play, round, b))

static inline int begin(Play *play, const Round *round, i64 b) {
  i64 kinds = play->shadow->kinds;
  play->request = b, play->kind = kinds > 1 ? round->trial[b] % kinds : 0, play->depth = round->depth[b];
  play->margin = 1, play->replaced = 0, play->alias = -1, play->slot = round->slot[b];
  if (!round->generated[b]) play->shadow->word_counts[play->slot] = 0;
  return !(play->shadow->marks[round->trial[b]] & DIVERGED);
}

static inline i64 least(i64 a, i64 b) { return a < b ? a : b; }

/* How many of the shadow's `n` accepted drafts the verifier accepted too. */
static i64 in_common(const Play *play, const Round *round, i64 n) {
  const i64 *answer = round->answer + play->request * (play->shadow->window + 1);
  i64 step = 0, most = least(n, round->counts[play->request] - 1);
  while (step < most && play->shadow->ids[play->x[step]] == answer[step]) step++;
  return step;
}

/* As `parting`. A coin's `step` is the place of the draft that it was closest to. */
static Choice parting_in_a_tree(const Play *play, const Round *round, i64 n, i64 last, double point) {
  i64 step = in_common(play, round, n), draft = play->forks[step].nearest - 1;
  if (draft < 0 || (step == n && n == round->counts[play->request] - 1))
    return (Choice){n < play->depth ? RESIDUAL : BONUS, n, last, p_at(play, n)[last], 0, point, -1};
  i64 token = round->drafts[play->request * play->shadow->window + draft];
  return (Choice){COIN, draft, token, p_at(play, step)[token], 1, play->coin[step], play->forks[step].sum};
}

/* The choice at which the shadow, with `n` drafts accepted and then `last`, left the verifier. */
static Choice parting(const Play *play, const Round *round, i64 n, i64 last, double point) {
  if (play->forks) return parting_in_a_tree(play, round, n, last, point);
  const Shadow *shadow = play->shadow;
  i64 theirs = round->counts[play->request] - 1, step = 0;
  const i64 *drafts = round->drafts + play->request * shadow->window;
  while (step < play->depth && play->x[step] == drafts[step]) step++;
  Choice choice = {n < play->depth ? RESIDUAL : BONUS, n, last, .uniform = point, .threshold = -1};
  if (step < play->depth) choice = (Choice){DRAFT, step, play->x[step], .uniform = play->point[step], .threshold = -1};
  else if (theirs != n) {
    step = shadow->block ? n + theirs - least(n, theirs) - 1 : least(n, theirs);
    choice = (Choice){COIN, step, play->x[step], .uniform = play->coin[step], .threshold = threshold(play, step)};
  }
  const double *q = choice.role == BONUS ? NULL : q_at(play, choice.step);
  choice.p = p_at(play, choice.step)[choice.token];
  choice.q = q ? q[choice.token] : choice.role != BONUS && choice.token == play->x[choice.step];
  return choice;
}

/* The rest of the shadow's text: this round's tokens, and then the target's own. */
static void finish(Play *play, int32_t *text, i64 count, i64 left) {
  Shadow *shadow = play->shadow;
  for (i64 at = 0; at < left; at++) {
    i64 token = at < count ? play->x[at] : invert(play, (Weights){1, p_at(play, 0), NULL, -1}, NULL, fresh(shadow));
    text[at] = token + 1;
    play->context[0] = shadow->successor[play->context[0] * shadow->tokens + token];
  }
}

/* Plays the round of each trial that hasn't diverged, and compares the tokens that count for its text. */
void compare(Shadow *shadow, const Round *round) {
  shadow->witness = shadow->reread = shadow->alias = -1;
  FOR_EACH_PLAY(play) {
    if (!play.forks) draft(&play, round, shadow->own_drafts);
    double u = 0;
    i64 n = play.forks ? descend(&play, round, 0) : accept(&play);
    i64 last = round->cap && n > round->cap[b] ? x[n = round->cap[b]] : follow(&play, n, &u);
    i64 trial = round->trial[b], left = shadow->length - round->generated[b], count = least(n + 1, left);
    int differs = count != least(round->counts[b], left);
    for (i64 i = 0; i < count; i++) differs |= shadow->ids[i < n ? x[i] : last] != round->answer[b * room + i];
    if (play.replaced & 2) shadow->marks[trial] |= REREAD, shadow->reread = b, shadow->reread_uniform = play.reread;
    if (play.alias >= 0) shadow->marks[trial] |= ALIASED, shadow->alias = b, shadow->alias_uniform = play.alias;
    if (!differs) continue;

    shadow->marks[trial] |= DIVERGED | (!play.replaced && play.margin > shadow->rounding ? BEYOND_ROUNDING : 0);
    int widest = play.margin > shadow->witness_margin;
    if (widest) shadow->witness_choice = parting(&play, round, n, last, u);
    x[n] = last;
    if (widest) {
      shadow->witness = b, shadow->witness_margin = play.margin;
      shadow->witness_count = n + 1, shadow->witness_replaced = play.replaced;
      for (i64 i = 0; i <= n; i++) shadow->witness_tokens[i] = shadow->ids[x[i]];
    }
    finish(&play, shadow->texts + trial * shadow->length + round->generated[b], count, left);
  }
}

/* For the search of roles: the share of the verifier's choices that one role explains, given its other choices. */
double agreement(Shadow *shadow, const Round *round, i64 purpose) {
  i64 tried = 0, agreed = 0;
  FOR_EACH_PLAY(play) {
    i64 n = round->counts[b] - 1, descended = play.forks ? descend(&play, round, purpose != COIN) : 0;
    i64 cap = round->cap ? least(round->cap[b], play.depth) : play.depth;
    double u;
    if (!play.forks) draft(&play, round, purpose == DRAFT);
    if (purpose == DRAFT)
      for (i64 i = 0; i < play.depth; i++) tried++, agreed += x[i] == round->drafts[b * shadow->window + i];
    else if (play.forks && purpose == COIN)
      tried++, agreed += descended == n && in_common(&play, round, n) == n;
    else if (play.forks && descended != n)
      tried++; /* The answer is no path. */
    else if (purpose == COIN)
      tried += cap > 0, agreed += cap > 0 && least(accept(&play), cap) == n;
    else if (purpose == BONUS ? n == play.depth : n < cap)
      tried++, agreed += shadow->ids[follow(&play, n, &u)] == round->answer[b * room + n];
  }
  return tried ? (double)agreed / tried : -1;
}
