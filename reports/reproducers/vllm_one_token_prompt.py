"""Shows that vllm 0.36.0 corrupts a hybrid model's state for a one-token prompt that arrives during decoding.

It needs vLLM on a GPU, and a Qwen3.5 model with its MTP head: python vllm_one_token_prompt.py [MODEL]
One engine serves the same greedy request alone, and then while another request decodes.

The exit code is 1 if the fault shows, 0 if it doesn't, and 2 if the script couldn't run.
"""

import os
import sys
import traceback

ROUNDING = 0.5  # far more than bfloat16 moves the logprob of a likely token


def second_row(engine, prompt, is_late):
    """Return the first token of a reply, and the logprobs of the likeliest tokens at its second."""
    from vllm import SamplingParams

    if is_late:
        long = SamplingParams(temperature=0, max_tokens=40, ignore_eos=True)
        engine.add_request("running", {"prompt_token_ids": [27, 3, 20, 11, 15]}, long)
        for _ in range(3):
            engine.step()
    short = SamplingParams(temperature=0, max_tokens=2, ignore_eos=True, logprobs=5)
    engine.add_request("watched", {"prompt_token_ids": prompt}, short)
    while engine.has_unfinished_requests():
        for output in engine.step():
            if output.request_id == "watched" and output.finished:
                reply = output.outputs[0]
    return reply.token_ids[0], {token: entry.logprob for token, entry in reply.logprobs[1].items()}


def shift(engine, prompt):
    """Print both rows, and return how far the likeliest tokens' logprobs moved."""
    (first, alone), (same, late) = (second_row(engine, prompt, is_late) for is_late in (False, True))
    assert first == same, "the first token is a near tie, so try another prompt"
    print(f"The likeliest second tokens after the prompt {prompt}:")
    for name, row in (("alone", alone), ("late ", late)):
        print(f"  {name}: " + ", ".join(f"{token} at {value:.3f}" for token, value in row.items()))
    return max(
        one[token] - other.get(token, min(other.values()))
        for one, other in ((alone, late), (late, alone))
        for token in one
    )


def main(model="Qwen/Qwen3.5-0.8B", **arguments):
    os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"  # so that the script decides when a request arrives
    from vllm import LLM

    speculation = {"method": "mtp", "num_speculative_tokens": 3}
    engine = LLM(model, **{"speculative_config": speculation, "max_model_len": 256} | arguments).llm_engine
    control, affected = shift(engine, [4, 15]), shift(engine, [15])
    print(f"Arriving late moves a logprob by {control:.3f} with two tokens, and by {affected:.3f} with one.")
    return int(affected > ROUNDING >= control)


if __name__ == "__main__":
    try:
        code = main(*sys.argv[1:2])
    except Exception:
        traceback.print_exc()
        code = 2
    sys.exit(code)
