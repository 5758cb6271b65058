//! Fingerprints the wire format, so that a page can refuse a worker from another release.

mod code;

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::{fs, io};

fn main() -> Result<(), Box<dyn Error>> {
    let mut hasher = DefaultHasher::new();
    for folder in ["src", "../core/src", "../client/src/write_request"] {
        println!("cargo::rerun-if-changed={folder}");
        let mut files = fs::read_dir(folder)?
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<Vec<_>>>()?;
        // An editor may leave a backup beside the file that it edits.
        files.retain(|file| file.extension().is_some_and(|extension| extension == "rs"));
        files.sort();
        for file in files {
            // The compiler explains a file that does not parse better than this script could.
            code::without_comments(&fs::read_to_string(file)?)
                .unwrap_or_default()
                .hash(&mut hasher);
        }
    }
    println!(
        "cargo::rustc-env=PROTOCOL_FINGERPRINT={:016x}",
        hasher.finish()
    );
    Ok(())
}
