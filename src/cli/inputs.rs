//! The files that a pipeline depends on.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::listing::Listing;
use crate::pipeline::Pipeline;
use crate::stages::contract::Files;

/// The pipeline's file, and those that it includes.
pub fn own_files(pipeline: &Pipeline) -> Vec<Files> {
    pipeline.sources().iter().filter_map(|source| source.path.as_deref()).map(Files::at).collect()
}

/// What the stages read from this machine, each once.
pub fn data_files(pipeline: &Pipeline) -> Vec<Files> {
    let mut seen = HashSet::new();
    let all = pipeline.nodes().flat_map(|node| &pipeline.node(node).reads.files);
    all.filter(|files| match files {
        Files::Local { path, members } => seen.insert((path, members)),
        Files::Remote { .. } => false,
    })
    .cloned()
    .collect()
}

/// The files that these stand for now. A path that stands for none is given as it is.
pub fn paths(files: &[Files]) -> impl Iterator<Item = PathBuf> {
    files.iter().flat_map(|files| match files {
        Files::Local { path, members } => Listing::of(path, members)
            .map_or_else(|_| vec![path.clone()], |listing| listing.paths()),
        Files::Remote { .. } => Vec::new(),
    })
}
