//! Runs each check of the fuzzer on its seeds, with a few bytes changed.
#![cfg(test)]

use std::cell::Cell;
use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

const CASES: u32 = 3000;

fn seeds(name: &str) -> Vec<Vec<u8>> {
    let mut paths = Vec::from_iter(
        fs::read_dir(format!("seeds/{name}"))
            .unwrap()
            .map(|entry| entry.unwrap().path()),
    );
    paths.sort();
    paths
        .into_iter()
        .map(|path| fs::read(path).unwrap())
        .collect()
}

/// Asserts that `check` accepts its seeds and over 1% of their mutations, and never panics.
fn check_mutations(name: &str, check: fn(&[u8]) -> bool) {
    let seeds = seeds(name);
    let accepted = Cell::new(0);
    assert!(
        seeds.iter().all(|seed| check(seed)),
        "a seed of {name} is refused"
    );
    let byte = prop_oneof![
        any::<u8>(),
        select(b"\0\x01\x7f\x80\xff09-&=%\"[{".to_vec())
    ];
    // An edit is a position, how many bytes it removes and adds there, and the byte that it adds.
    let edits = vec(
        (
            any::<Index>(),
            prop_oneof![4 => Just((1, 1)), 1 => (0..9_usize, 0..12_usize)],
            byte,
        ),
        1..4,
    );
    let config = ProptestConfig {
        cases: CASES,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let run = TestRunner::new(config).run(&(0..seeds.len(), edits), |(seed, edits)| {
        let mut bytes = seeds[seed].clone();
        for (position, (removed, added), byte) in edits {
            let start = position.index(bytes.len() + 1);
            bytes.splice(
                start..bytes.len().min(start + removed),
                std::iter::repeat_n(byte, added),
            );
        }
        accepted.set(accepted.get() + u32::from(check(&bytes)));
        Ok(())
    });
    run.unwrap();
    assert!(
        accepted.get() > CASES / 100,
        "only {} changed inputs were accepted",
        accepted.get()
    );
}

macro_rules! mutation_tests {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            check_mutations(stringify!($name), icesonde_fuzz::$name);
        }
    )*};
}

mutation_tests!(
    manifest,
    manifest_list,
    avro_rows,
    metadata,
    puffin,
    deletion_vector,
    bound,
    bundle,
    url_state
);
