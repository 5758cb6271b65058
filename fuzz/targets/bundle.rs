//! Runs the check [`icesonde_fuzz::bundle`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    icesonde_fuzz::bundle(bytes);
});
