"""Every combination of a scenario's `[sweep]`, on this machine or on a Dask cluster."""
