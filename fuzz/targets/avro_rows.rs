//! Runs the check [`icesonde_fuzz::avro_rows`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    icesonde_fuzz::avro_rows(bytes);
});
