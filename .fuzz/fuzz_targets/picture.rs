#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    texseg_fuzz::picture(bytes);
});
