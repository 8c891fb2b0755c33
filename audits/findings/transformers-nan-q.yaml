# A row of q that is NaN or empty leaves no residual to sample from, and generation stops with an exception.
version: 1
include: [../../toys/markov.yaml]
cases:
  - name: affected
    verifier: {adapter: transformers, package: transformers==5.27.1}
    target: sticky
    proposal: contrary
    window: 1
    length: 2
    probes: [nan-row, empty-row]
    expect: {fail: [probes]}
