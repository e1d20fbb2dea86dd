"""Turn a function of scalars into fast code. Nothing here knows about robots.

`symbols` records arithmetic, `program` orders it, `pairing` and `fusion` tune it for C,
`python_source` and `c_source` print it, `toolchain` compiles it with the help of `jobs` and
`cache`, and `kernel` makes it callable on arrays.
"""
