//! What keeps a large table usable: the cache, thinned lines, partial figures and samples.

#![cfg(test)]

use icesonde_core::cache::Cache;
use icesonde_core::coverage::Coverage;
use icesonde_core::selection::FileSelection;
use icesonde_core::totals::{SnapshotTotals, SummaryTotals};
use icesonde_protocol::report::SnapshotFigures;
use icesonde_ui_model::axis::visible_steps;
use icesonde_ui_model::captions::tiles;
use icesonde_ui_model::route::Route;

fn kept(cache: &mut Cache<char, ()>) -> String {
    ('a'..='e').filter(|key| cache.get(key).is_some()).collect()
}

#[test]
fn the_cache_lets_the_least_recently_used_go() {
    let mut cache = Cache::new(icesonde_core::cache::Capacity::weight(10));
    for key in ['a', 'b', 'c', 'c'] {
        cache.put(key, (), 3);
    }
    cache.get(&'a');
    cache.put('d', (), 4);
    cache.put('e', (), 11);
    assert_eq!(kept(&mut cache), "acd");

    cache.remove_where(|key| *key == 'd');
    cache.put('b', (), 4);
    assert_eq!(kept(&mut cache), "abc");
    cache.put('a', (), 11);
    assert_eq!(
        kept(&mut cache),
        "bc",
        "a value that is too large still replaces the old one"
    );
}

#[test]
fn a_thinned_line_keeps_each_spike() {
    let height = |step| match step {
        500 => 0.0,
        520 => 90.0,
        _ => 50.0,
    };
    let steps: Vec<_> = (0..10_000)
        .map(|step| (f64::from(step) / 100.0, height(step)))
        .collect();
    let visible: Vec<_> = visible_steps(&steps).collect();
    assert!(visible.len() <= 400 && visible.is_sorted_by_key(|(position, _)| *position));
    assert!(
        [0, 500, 520, 599, 9999]
            .iter()
            .all(|step| visible.contains(&steps[*step]))
    );
}

#[test]
fn a_filtered_part_is_not_compared_with_the_table() {
    let all = SnapshotTotals {
        data_files: 7,
        ..SnapshotTotals::default()
    };
    let coverage = Coverage {
        manifests: Some(1),
        read: 1,
    };
    let notes = |is_all_read| {
        let selected = Some(SnapshotTotals {
            data_files: 2,
            ..all
        });
        let stated = SummaryTotals::default();
        let figures = SnapshotFigures {
            live_rows: None,
            coverage,
            all,
            is_all_read,
            selected,
            stated,
            committed_ms: None,
            writer: None,
        };
        let by_size = FileSelection {
            size: Some(0..1024),
            ..FileSelection::default()
        };
        let [_, _, files, deletes, _] = tiles(&figures, &by_size);
        [files.value, files.note, deletes.note]
    };
    assert_eq!(notes(true), ["2", "selected, of 7", "of 0 have this size"]);
    assert_eq!(notes(false), ["2", "selected", "selected"]);
}

#[test]
fn a_link_keeps_the_sample() {
    let route = Route::parse("#open=demo://a&sample=manifests");
    assert_eq!(
        (route.allows_sample, &*route.fragment()),
        (true, "#open=demo://a&sample=manifests")
    );
}
