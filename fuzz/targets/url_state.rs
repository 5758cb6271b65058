//! Runs the check [`icesonde_fuzz::url_state`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    icesonde_fuzz::url_state(bytes);
});
