"""The HDF5 format: plans, shards and stores."""
