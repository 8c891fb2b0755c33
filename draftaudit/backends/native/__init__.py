"""Compiles a kernel's TTIR to C, and runs it on the CPU with every access checked.

build.py has the steps in order: marks, Triton's front end, parser, taps, translate, the C compiler, program.
"""
