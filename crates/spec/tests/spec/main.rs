#![cfg(test)]

mod fixtures;
mod manifests;
mod metadata;
mod values;
#[cfg(feature = "writing")]
mod writing;
