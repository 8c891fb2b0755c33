"""A user's function, with a helper that it imports."""

from myengine.verify import verify as verify_tokens


def verify(target_probs, draft_tokens, draft_probs):
    return verify_tokens(target_probs, draft_probs, draft_tokens)
