//! Words what a filter's reading takes for granted, and what it cannot judge.

use icesonde_core::units::{shorten, time};
use icesonde_dialect::filter::{Assumption, ReadFilter, SkipReason};
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::table::Table;

/// A part of a filter is cut to this many characters where it is quoted.
pub(crate) const MAX_QUOTED: usize = 200;

/// Gives a sentence for each thing that the reading takes for granted.
pub(crate) fn assumptions(table: &Table, filter: &ReadFilter) -> Vec<String> {
    let mut sentences: Vec<_> = filter.assumptions.iter().filter_map(assumption).collect();
    let reads_clock = |assumption: &_| matches!(assumption, Assumption::Clock(_));
    let has_zone = |id: &i32| {
        matches!(
            table.columns.kind(*id),
            ValueKind::Timestamp { utc: true, .. }
        )
    };
    if !filter.assumptions.iter().any(reads_clock)
        && filter.predicate().field_ids().iter().any(has_zone)
    {
        sentences.push("The session time zone is assumed to be UTC.".to_owned());
    }
    sentences
}

/// Says why Trino would refuse the filter as it is typed, if it would.
pub(crate) fn refusal_in_trino(filter: &ReadFilter) -> Option<String> {
    filter.assumptions.iter().find_map(|assumption| match assumption {
        Assumption::TextAsTime(text) => Some(format!(
            "Trino does not compare a date or a time with text, so write DATE or TIMESTAMP before \
             '{}' in Trino.",
            shorten(text, MAX_QUOTED)
        )),
        _ => None,
    })
}

fn assumption(assumption: &Assumption) -> Option<String> {
    Some(match assumption {
        Assumption::TextAsTime(_) => return None,
        Assumption::Clock(now_ms) => format!(
            "The current time is assumed to be {} UTC, and the session time zone to be UTC. Press \
             Enter in the filter box to update the time.",
            time(*now_ms)
        ),
        Assumption::TableName(name) => {
            format!(
                "The query's table {} is assumed to be this table.",
                shorten(name, MAX_QUOTED)
            )
        }
        Assumption::PartitionField(name) => format!(
            "{} is a partition field. Spark and Trino do not accept its name in a query, so filter \
             on the source column in those engines.",
            shorten(name, MAX_QUOTED)
        ),
        Assumption::SeveralScans(scans) => format!(
            "The query scans this table {scans} times. A file counts once if any scan reads it."
        ),
        Assumption::Limit => "An engine may stop early at the query's LIMIT.".to_owned(),
        Assumption::TimeTravel => {
            "The query's AS OF clause is ignored. The query is evaluated against the selected \
             snapshot."
                .to_owned()
        }
        Assumption::UnjudgedScan => {
            "One of the query's references to this table cannot be analyzed, so every file counts \
             as read."
                .to_owned()
        }
    })
}

/// Whether an engine may read less than the reading says, as some of the filter cannot be judged.
pub(crate) fn is_upper_bound(filter: &ReadFilter) -> bool {
    filter.skipped.iter().any(|part| !part.reason.is_judged())
        || filter
            .assumptions
            .iter()
            .any(|assumption| matches!(assumption, Assumption::Limit | Assumption::UnjudgedScan))
}

/// Says in a sentence or two why a part of a filter is skipped.
pub(crate) fn skip_explanation(reason: SkipReason) -> &'static str {
    match reason {
        SkipReason::FunctionOnColumn => {
            "Statistics describe the column itself, and Trino cannot push a filter down through \
             this function. Where you can, compare the column directly with a range of values."
        }
        SkipReason::FunctionInList => {
            "Trino pushes a filter down through this function in a single comparison, but not in a \
             list of values, nor for a timestamptz under an OR."
        }
        SkipReason::TextAsDate => {
            "A string such as 2026-3-1 is also a valid date, so Trino can skip only the strings of \
             other years."
        }
        SkipReason::Pattern => {
            "Column bounds help only with a case-sensitive pattern that has a fixed prefix."
        }
        SkipReason::TwoColumns => {
            "Column bounds can be compared with constants, but not with other columns."
        }
        SkipReason::OtherTable => {
            "The condition depends on another table, or on a value that a subquery computes. An \
             engine may still use it to prune while the query runs."
        }
        SkipReason::Subquery => {
            "The condition depends on a subquery's result. An engine may still use it to prune \
             while the query runs."
        }
        SkipReason::UnknownValue => {
            "The condition has a parameter, or a constant that Icesonde cannot evaluate. Replace \
             that value with a literal to see what is pruned."
        }
        SkipReason::OnPartitionValues => {
            "Trino evaluates this condition on the values of each identity partition, and so may \
             skip many partitions. Icesonde does not know the function, or there are too many \
             values."
        }
        SkipReason::OuterJoin => "The condition may be true for the nulls that an outer join adds.",
        SkipReason::UnknownForm => {
            "Icesonde does not know how an engine prunes with this kind of condition."
        }
    }
}
