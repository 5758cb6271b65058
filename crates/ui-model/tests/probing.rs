//! Bisection, charts over history, and when their results are out of date.

use icesonde_core::commits::{Operation, median_gap_ms};
use icesonde_core::totals::SummaryTotals;
use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::report::{CommitPoint, History};
use icesonde_ui_model::axis::number_ticks;
use icesonde_ui_model::probing::{Ancestry, Bisection, parse_point, parse_verdict};
use icesonde_ui_model::route::{Route, View};
use icesonde_ui_model::staleness::ProbeInputs;

fn history(parents: &[(u64, Option<u64>)]) -> History {
    let commit = |&(snapshot, parent): &(u64, Option<u64>)| CommitPoint {
        snapshot: snapshot as _,
        parent: parent.map(|id| id as _),
        time_ms: 0,
        operation: Operation::Append,
        on_main: true,
        stated: SummaryTotals::default(),
    };
    History {
        commits: parents.iter().map(commit).collect(),
        main: Vec::new(),
        refs: Vec::new(),
        rollbacks: Vec::new(),
    }
}

#[test]
fn bisection_finds_every_turn_within_its_stated_number_of_queries() {
    for commits in 1..70 {
        for (turn, first) in (0..=commits).flat_map(|turn| [(turn, true), (turn, false)]) {
            let mut verdicts = Vec::new();
            while let Bisection::Try { index: place, .. } = Bisection::next_step(commits, &verdicts)
            {
                verdicts.push((place, (place < turn) == first));
            }
            let expected = match turn {
                0 => Bisection::Unchanged(!first),
                _ if turn == commits => Bisection::Unchanged(first),
                _ => Bisection::TurnedAt {
                    index: turn,
                    value: !first,
                },
            };
            assert_eq!(Bisection::next_step(commits, &verdicts), expected);
            assert!(verdicts.len() as u32 <= Bisection::most_queries(commits));
        }
    }
    assert_eq!(Bisection::most_queries(10_000), 16);
}

#[test]
fn a_line_follows_parents_and_names_what_is_gone() {
    let all = history(&[(2, Some(1)), (3, Some(2)), (4, Some(2)), (5, Some(4))]);
    let line = Ancestry::new(&all, None, Some(5)).unwrap();
    assert_eq!(
        Vec::from_iter(line.commits.iter().map(|commit| commit.snapshot)),
        [2, 4, 5]
    );
    assert!(line.gap.unwrap().contains("its parent 1 has expired"));
    assert_eq!(Ancestry::new(&all, Some(4), Some(5)).unwrap().gap, None);
    assert!(
        Ancestry::new(&all, Some(3), Some(5))
            .unwrap_err()
            .detail
            .contains("not an ancestor")
    );
    assert_eq!(
        Ancestry::new(&history(&[(1, Some(2)), (2, Some(1))]), None, Some(2))
            .unwrap()
            .commits
            .len(),
        2
    );
}

#[test]
fn a_sample_is_even_and_has_both_ends() {
    let line = |length: u64| Ancestry {
        commits: history(&vec![(1, None); length as usize]).commits,
        gap: None,
    };
    assert_eq!(line(101).sample(5), [0, 25, 50, 75, 100]);
    assert_eq!(line(3).sample(5), [0, 1, 2]);
    assert_eq!(line(1).sample(5), [0]);
}

#[test]
fn only_a_boolean_is_a_verdict_and_only_a_finite_number_a_point() {
    assert_eq!(parse_verdict(Some("false")), Ok(false));
    assert!(
        parse_verdict(None).is_err()
            && parse_verdict(Some("0")).is_err()
            && parse_point(Some("true")).is_err()
    );
    assert_eq!(
        [Some("-1.50"), Some("NaN"), None].map(|text| parse_point(text).unwrap()),
        [Some(-1.5), None, None]
    );
}

#[test]
fn ticks_enclose_any_numbers() {
    let labels = |all: &[f64]| {
        Vec::from_iter(
            number_ticks(all.iter().copied())
                .into_iter()
                .map(|tick| tick.text),
        )
    };
    assert_eq!(labels(&[-6.0, 1.0]), ["-6", "-4", "-2", "0", "2"]);
    assert_eq!(labels(&[0.07]), ["0", "0.02", "0.04", "0.06", "0.08"]);
    assert_eq!(labels(&[]), ["0", "1"]);
    assert!(labels(&[f64::MAX / 4.0, f64::MIN / 4.0]).len() < 8);
}

#[test]
fn the_usual_gap_is_the_median() {
    assert_eq!(
        [&[5][..], &[0, 10, 30], &[0, 10, 20, 900]].map(median_gap_ms),
        [None, Some(15), Some(10)]
    );
}

#[test]
fn a_range_stays_in_a_view_that_uses_one() {
    let mut route = Route::parse("#view=files&follow=on");
    route.select_range(1, 2);
    assert_eq!(route.view, View::Diagnosis(Topic::Comparison));
    assert_eq!(route.fragment(), "#view=compare&at=2&follow=on&set.from=1");
    route.show(View::Bisect);
    route.select_range(3, 4);
    assert_eq!(route.fragment(), "#view=bisect&at=4&follow=on&set.from=3");
}

#[test]
fn a_result_is_out_of_date_once_an_input_differs() {
    let ran = ProbeInputs {
        sql: "SELECT 1\n".into(),
        from: None,
        to: Some(2),
        most_points: Some(40),
    };
    assert_eq!(
        ran.changes(&ProbeInputs {
            sql: "SELECT 1".into(),
            ..ran.clone()
        }),
        None
    );
    assert_eq!(
        ran.changes(&ProbeInputs {
            to: Some(3),
            ..ran.clone()
        })
        .unwrap(),
        "Since the last run, To has changed."
    );
    let now = ProbeInputs {
        sql: "SELECT 2".into(),
        from: Some("1".into()),
        to: Some(2),
        most_points: Some(100),
    };
    assert_eq!(
        ran.changes(&now).unwrap(),
        "Since the last run, the query, From and the number of snapshots have changed."
    );
}
