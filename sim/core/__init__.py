"""What every layer needs: rows, arrays, errors, limits, random streams, the cache and the JIT."""
