//! Runs the check [`icesonde_fuzz::metadata`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    icesonde_fuzz::metadata(bytes);
});
