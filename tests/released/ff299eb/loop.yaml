version: 1
include: ["builtin:toys/engine-loop"]
cases:
  - name: loop
    verifier: {adapter: vllm-engine, package: vllm==0.35.0, options: {if_it_boots: true}}
    target: second-order
    proposal: sampled
    window: 3
    length: 3
    trials: 256
    tolerance: 0.9
    optional: true
