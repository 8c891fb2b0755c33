# The standard battery, which `draftaudit check` runs. It suits any verifier, and no case aims at one fault.
version: 1
include: [modes.yaml, pairs.yaml]
