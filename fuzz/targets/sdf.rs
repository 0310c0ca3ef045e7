#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| moldag::fuzzing::molecules("sdf", bytes));
