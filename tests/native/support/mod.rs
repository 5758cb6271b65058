//! This does natively what the page does for the libraries. Only the network and the workers' pipes
//! are replaced.

pub mod catalog;
pub mod change;
pub mod diagnosis;
pub mod expiry;
pub mod fixtures;
pub mod platform;
pub mod python;
pub mod session;
pub mod sql;
pub mod store;
pub mod table;

use std::fmt::Display;

use regex::Regex;

/// Returns whether the regular expression matches any part of the text.
pub fn matches(text: impl Display, pattern: &str) -> bool {
    Regex::new(pattern).unwrap().is_match(&text.to_string())
}

/// Asserts that the regular expression matches some part of the text.
#[track_caller]
pub fn assert_matches(text: impl Display, pattern: &str) {
    assert!(matches(&text, pattern), "{pattern} does not match:\n{text}");
}

/// Collects the items in ascending order.
pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

/// Copies pairs of names and values into owned strings.
pub fn owned(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect()
}

/// Runs `check` on every item, and then fails with the names of those on which it panicked.
#[track_caller]
pub fn check_each<T>(
    items: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> String,
    check: impl Fn(&T),
) {
    let items = Vec::from_iter(items);
    assert!(!items.is_empty(), "there is nothing to check");
    let fails = |item: &&T| {
        println!("checking {}", name(item));
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(item))).is_err()
    };
    let failed = Vec::from_iter(items.iter().filter(fails).map(&name));
    assert!(
        failed.is_empty(),
        "{} of {} failed: {}",
        failed.len(),
        items.len(),
        failed.join(", ")
    );
}
