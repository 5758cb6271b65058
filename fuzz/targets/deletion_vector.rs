//! Runs the check [`icesonde_fuzz::deletion_vector`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    icesonde_fuzz::deletion_vector(bytes);
});
