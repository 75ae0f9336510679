"""A PyMC model as a NumPy density that takes many points at once.

    density = Density(compiled("regression", structure), data)

PyMC is imported only when a model is not yet in the cache.
"""

from bayeswork.runtime.cache import compiled, compiled_function, preload
from bayeswork.runtime.density import ROW, CompiledModel, Density

__all__ = ["ROW", "CompiledModel", "Density", "compiled", "compiled_function", "preload"]
