//! Fingerprints the wire format, so that a page can refuse a worker from another release.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for folder in ["src", "../storage/src"] {
        println!("cargo::rerun-if-changed={folder}");
        let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        files.sort();
        for file in files {
            fs::read(file)?.hash(&mut hasher);
        }
    }
    println!("cargo::rustc-env=PROTOCOL_FINGERPRINT={:016x}", hasher.finish());
    Ok(())
}
