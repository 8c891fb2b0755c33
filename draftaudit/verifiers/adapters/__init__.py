"""One file for each adapter, which names its class `ADAPTER`. The file `vllm_v1.py` is `vllm-v1`."""
