//! Runs the check [`icesonde_fuzz::manifest_list`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    icesonde_fuzz::manifest_list(bytes);
});
