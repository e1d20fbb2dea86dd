"""Turn a function of scalars into fast code. Nothing here knows about robots.

`symbols` records the `operations`, `program` orders them, and `derivatives` differentiates them.
`control_flow` adds choices and loops, and `strips` whole rows of a matrix, which `unrolling` can
write out again. `python_source` and `c_source` (with `c_printer` and `c_loops`) print a program,
after `pairing`, `fusion`, `stages` and `triangles` have tuned it for C. `toolchain` compiles it
with the help of `jobs` and `cache`, and `twin` checks the result. `kernel` makes it callable on
arrays, through `native` or `interpreted`.
`forms` and `switch` let a call take dictionaries and names.
docs/kernels.md has an example.
"""
