//! Runs the check [`icesonde_fuzz::bound`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    icesonde_fuzz::bound(bytes);
});
