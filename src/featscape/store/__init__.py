"""The HDF5 format, the shard plan, the MPI shard runner and the merge."""
