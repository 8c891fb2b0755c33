# The SHA-256 of each wheel's RECORD, which lists those of all its files. An engine's own loop runs the whole wheel.
vllm==0.32.0: 7de1ca9fab186868f4794671b450d274a40739fd887f7e5a52bc5ca76aab0f85
vllm==0.35.0: 44eb3bd24a402f15d513deb14118ae1cdc1004ac3406626513aad6ed9c8bfd78
