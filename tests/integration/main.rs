//! The product as people use it. One binary, so that it is linked once.

mod bad_data;
mod caching;
mod checking;
mod commands;
mod descriptors;
mod downloads;
mod exploration;
mod files;
mod graphs;
mod keys;
mod leakage;
mod model_contract;
mod pruning;
mod smiles;
mod stages;
mod streaming;
mod study;
mod sweeps;
