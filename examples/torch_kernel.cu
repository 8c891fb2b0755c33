// Standard verification of a chain, with one thread for each request.
#include <cstdint>

// Samples max(p - q, 0), or p where there is no q. It gives -1 if no token has any weight.
__device__ int draw(const float *p, const float *q, int vocabulary, float uniform) {
  auto weight = [&](int token) { return fmaxf(p[token] - (q ? q[token] : 0), 0); };
  double total = 0, below = 0;
  for (int token = 0; token < vocabulary; token++) total += weight(token);
  int chosen = -1;
  for (int token = 0; token < vocabulary && below <= uniform * total; token++)
    if (weight(token) > 0) chosen = token, below += weight(token);
  return chosen;
}

__global__ void accept_chain(const float *p, const float *q, const int64_t *drafts, const int64_t *depths, const float *coins,
                             const float *last, int64_t *tokens, int requests, int window, int vocabulary) {
  const int64_t request = blockIdx.x * blockDim.x + threadIdx.x, row = request * (window + 1);
  if (request >= requests) return;
  p += row * vocabulary, q += request * window * vocabulary;
  int step = 0;
  for (; step < depths[request]; step++, p += vocabulary, q += vocabulary) {
    int64_t draft = drafts[request * window + step];
    if (!(coins[row + step] * q[draft] < p[draft])) break;
    tokens[row + step] = draft;
  }
  int token = step < depths[request] ? draw(p, q, vocabulary, last[request]) : -1;
  if (token < 0) token = draw(p, nullptr, vocabulary, last[request]);
  tokens[row + step] = max(token, 0);  // a row of NaN has no token
}

void launch(const float *p, const float *q, const int64_t *drafts, const int64_t *depths, const float *coins,
            const float *last, int64_t *tokens, int requests, int window, int vocabulary, cudaStream_t stream) {
  accept_chain<<<(requests + 127) / 128, 128, 0, stream>>>(p, q, drafts, depths, coins, last, tokens, requests, window, vocabulary);
}
