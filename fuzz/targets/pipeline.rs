//! The pipeline file, with its sweeps and its expressions.
#![no_main]

use std::sync::LazyLock;

use moldag::pipeline::{Pipeline, Source};
use moldag::stages::Registry;

static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::default);

// Restoring reads no file, whatever the text includes.
libfuzzer_sys::fuzz_target!(|text: &str| {
    Pipeline::restore(
        &[Source { path: Some("pipeline.toml".into()), text: text.into() }],
        &REGISTRY,
    )
    .ok();
});
