"""Runs CUDA C++. nvcc makes PTX of the kernels, and their launchers are linked to a stand-in for the runtime.

The steps in order: nvcc, extension, launches. A GPU is then given the PTX, by gpu. For a CPU it becomes C:
parser, steps (with arithmetic), divergence, translate, and the C compiler. cpu runs the result.
"""
