//! The product as people use it. One binary, so that it is linked once.

mod bad_data;
mod caching;
mod checking;
mod commands;
mod descriptors;
mod downloads;
mod experiments;
mod exploration;
mod faults;
mod files;
mod graphs;
mod keys;
mod leakage;
mod limits;
mod model_contract;
mod predicting;
mod programs;
mod pruning;
mod reports;
mod smiles;
mod stages;
mod streaming;
mod study;
mod sweeps;
mod versions;
